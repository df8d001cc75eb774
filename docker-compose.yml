# Popout on PostgreSQL. docs/deployment.md lists the variables, which go in a file called .env.

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-environment: &environment
  POPOUT_DATABASE_URL: postgresql://popout@db/popout
  # Outside the URL, a password needs no escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}

x-popout: &popout
  <<: *service
  build: {context: ., target: web}
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  environment: *environment
  depends_on:
    migrate: {condition: service_completed_successfully}

x-worker: &worker
  <<: *popout
  build: {context: ., target: whole}
  command: [popout, worker, --heartbeat-file, heartbeat]
  volumes: [cache:/home/popout/.cache]
  healthcheck:
    test: [CMD-SHELL, "find heartbeat -newermt '30 seconds ago' | grep -q ."]
    interval: 10s
    start_period: 60s

services:
  db:
    <<: *service
    image: postgres:17
    # The details of an error would quote rows. Keepalives free the locks of a machine that is gone.
    command: >-
      postgres -c max_connections=200 -c log_error_verbosity=terse
      -c tcp_keepalives_idle=20 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3
    environment:
      POSTGRES_USER: popout
      POSTGRES_PASSWORD: *password
    ports: ["127.0.0.1:${POPOUT_DATABASE_PORT:-15432}:5432"]
    volumes: [database:/var/lib/postgresql/data]
    shm_size: 256m
    stop_grace_period: 60s
    healthcheck:
      # Over TCP, because the server that the image starts while it sets itself up has none.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, popout]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *popout
    command: [popout, migrate]
    restart: "no"
    depends_on:
      db: {condition: service_healthy}

  web:
    <<: *popout
    command: >-
      popout serve --no-worker --host 0.0.0.0 --port ${POPOUT_PORT:-8000}
      --processes ${POPOUT_PROCESSES:-2}
    environment:
      <<: *environment
      POPOUT_PUBLIC_URL: ${POPOUT_PUBLIC_URL:-}
      POPOUT_TRUSTED_PROXIES: ${POPOUT_TRUSTED_PROXIES:-172.29.71.200}
      POPOUT_MAX_UPLOAD_MB: ${POPOUT_MAX_UPLOAD_MB:-}
      POPOUT_SIGN_IN_HOURS: ${POPOUT_SIGN_IN_HOURS:-}
    ports: ["${POPOUT_BIND:-127.0.0.1}:${POPOUT_PORT:-8000}:${POPOUT_PORT:-8000}"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen('http://127.0.0.1:${POPOUT_PORT:-8000}/readyz')
      interval: 10s
      start_period: 60s

  worker:
    <<: *worker
    environment:
      <<: *environment
      POPOUT_WORKER_QUEUES: ${POPOUT_WORKER_QUEUES:-statistics models}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    environment:
      <<: *environment
      POPOUT_WORKER_QUEUES: models
      POPOUT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  caddy:
    <<: *service
    profiles: [https]
    image: caddy:2
    environment:
      POPOUT_PUBLIC_URL: ${POPOUT_PUBLIC_URL:-https://localhost}
      POPOUT_PORT: ${POPOUT_PORT:-8000}
    ports: ["80:80", "443:443"]
    volumes: [./deploy/Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks:
      default: {ipv4_address: 172.29.71.200}
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 10s

networks:
  # Fixed, so that the web app can believe Caddy's address and no other.
  default:
    ipam:
      config: [{subnet: 172.29.71.0/24}]

volumes:
  database:
  cache:
  certificates:
