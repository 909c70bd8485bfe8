FROM python:3.13-slim-bookworm AS build
COPY . /src
# pip stays in the environment, because it fetches the voice detector.
RUN python -m venv /opt/kinline \
    && /opt/kinline/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src[voice,mcp]"

FROM python:3.13-slim-bookworm
# Redis is the private store of a container that is given no other. tini passes signals on, even
# before Kinline has handlers for them.
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 kinline \
    && install -d -o kinline -g kinline -m 700 /data /models
COPY --from=build /opt/kinline /opt/kinline

ENV PATH=/opt/kinline/bin:$PATH PYTHONUNBUFFERED=1 \
    KINLINE_DATA_DIR=/data KINLINE_MODELS_DIR=/models KINLINE_HOST=0.0.0.0
USER 1000
WORKDIR /data
VOLUME /data /models
EXPOSE 8080
# The first start downloads the models before it listens.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30m CMD python -c \
    "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', ${KINLINE_PORT:-8080}); \
    c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"
ENTRYPOINT ["tini", "--", "kinline"]
CMD ["serve"]
