FROM python:3.13-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir "/src[voice,mcp]" \
    && rm -rf /src \
    && useradd --create-home kinline \
    && install -d -o kinline -m 700 /data

USER kinline
WORKDIR /data
VOLUME /data
ENV KINLINE_DATA_DIR=/data KINLINE_MODELS_DIR=/data/models KINLINE_HOST=0.0.0.0
EXPOSE 8080
ENTRYPOINT ["kinline"]
CMD ["serve"]
