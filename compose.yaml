# See docs/deployment.md. Secrets come from the environment or from .env, and have no defaults.
name: rose

x-rose: &rose
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # longer than ROSE_GRACE
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-environment: &environment
  ROSE_STORE_URL: postgresql://rose@postgres/rose
  PGPASSWORD: ${POSTGRES_PASSWORD:?set a long random password}
  ROSE_REDIS_URL: redis://redis:6379/0
  ROSE_JUDGE:
  ROSE_BASE_URL:
  ROSE_PRICE:
  ROSE_CONCURRENCY:
  ROSE_CALLS_PER_MINUTE:
  # The service needs these too: it answers POST /v1/score itself.
  OPENAI_API_KEY:
  GEMINI_API_KEY:
  ANTHROPIC_API_KEY:
  AWS_BEARER_TOKEN_BEDROCK:
  AWS_REGION:
  GOOGLE_CLOUD_PROJECT:
  GOOGLE_CLOUD_LOCATION:
  AZURE_OPENAI_API_KEY:
  AZURE_OPENAI_ENDPOINT:
  ROSE_COMPATIBLE_API_KEY:
  ROSE_HEADERS:
  ROSE_MODEL_TIMEOUT:

services:
  service:
    <<: *rose
    environment:
      <<: *environment
      ROSE_ADMIN_KEY: ${ROSE_ADMIN_KEY:?set a long random key}
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *rose
    command: [worker]
    environment:
      <<: *environment
      ROSE_METRICS_PORT: "9100"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/metrics')"]
    deploy: { replicas: 2 }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rose
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a long random password}
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, rose]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that cannot be made again
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  store:
