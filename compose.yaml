# Two gateways, their store and a TLS proxy. Settings come from .env: see docs/deploying.md.
name: kinline

x-gateway: &gateway
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false # the variables below say what is missing
  environment:
    KINLINE_PORT: "8080"
    KINLINE_PUBLIC_URL: https://${DOMAIN:?set it in .env to this server's public name}
    KINLINE_API_KEY: ${KINLINE_API_KEY:?set it in .env to the output of openssl rand -hex 24}
    KINLINE_SECRET_KEY: ${KINLINE_SECRET_KEY:?set it in .env to the output of openssl rand -hex 24}
    KINLINE_REDIS_URL: redis://:${STORE_PASSWORD:?}@store:6379
    KINLINE_DRAIN_SECONDS: ${KINLINE_DRAIN_SECONDS:-600}
  stop_grace_period: 1m${KINLINE_DRAIN_SECONDS:-600}s # the drain, and a minute to wrap up
  # Services stop in reverse order, so a draining gateway keeps both its store and its callers.
  depends_on:
    store:
      condition: service_healthy
    proxy:
      condition: service_started
  networks: [default, store]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # One service a replica, since those made by --scale would share one spool and stop together.
  gateway-1:
    <<: *gateway
    volumes: ["data-1:/data", "models:/models"]

  gateway-2:
    <<: *gateway
    volumes: ["data-2:/data", "models:/models"]

  store:
    image: valkey/valkey:9-alpine
    restart: unless-stopped
    command:
      - valkey-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --save # no snapshots, which would keep what has been erased
      - ""
      - --requirepass
      - ${STORE_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
    environment:
      REDISCLI_AUTH: ${STORE_PASSWORD:?}
    healthcheck:
      test: valkey-cli ping | grep -q PONG
      interval: 5s
      start_period: 5m
    networks: [store]
    volumes: ["store:/data"]

  proxy:
    image: caddy:2-alpine
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?}
      GATEWAYS: gateway-1:8080 gateway-2:8080
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]

networks:
  store:
    internal: true

volumes:
  data-1:
  data-2:
  models:
  store:
  certificates:
