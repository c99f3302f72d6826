# Two servers on one PostgreSQL, behind one address. See docs/several-servers.md.
x-server: &server
  build: .
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy
  environment:
    YOURCALL_DATABASE_URL: postgresql://yourcall:${POSTGRES_PASSWORD:?put it in .env}@database/yourcall
    YOURCALL_VAULT_KEY: ${YOURCALL_VAULT_KEY:?put it in .env}
    YOURCALL_PUBLIC_URL: ${YOURCALL_PUBLIC_URL:-http://localhost:8642}
    YOURCALL_TRUSTED_PROXIES: "*" # only the proxy can reach them

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: yourcall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "yourcall"]
      interval: 2s
      retries: 30

  first: *server
  second: *server

  proxy:
    image: caddy:2
    restart: unless-stopped
    depends_on: [first, second]
    ports:
      - 127.0.0.1:8642:8642
    configs:
      - source: proxy
        target: /etc/caddy/Caddyfile

configs:
  proxy:
    content: |
      :8642 {
        reverse_proxy first:8642 second:8642 {
          lb_policy first
          lb_try_duration 10s
          health_uri /healthz
          health_interval 2s
        }
      }

volumes:
  database:
