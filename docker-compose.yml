# `docker compose up -d` starts the service. Its first start writes a random token into the volume:
#   docker compose exec stream-fmm cat /data/token
#
# `docker compose --profile broker up -d` adds an MQTT broker: see docs/mqtt.md.
# `docker compose up -d front` starts the cluster profile, on port 8001: see docs/cluster.md.
name: stream-fmm

# A variable with no value here is passed on only if it is set, in the shell or in `.env`.
x-settings: &settings
  STREAM_FMM_TOKEN:
  STREAM_FMM_MQTT_URL: ${STREAM_FMM_MQTT_URL:-${BROKER_PASSWORD:+mqtt://stream-fmm:${BROKER_PASSWORD:-}@broker}}
  STREAM_FMM_MQTT_TOPICS:
  STREAM_FMM_NOTIFY:
  STREAM_FMM_PUBLIC_URL:

x-cluster-image: &cluster-image
  profiles: [cluster]
  build:
    context: .
    args: {EXTRAS: cluster}
  entrypoint: [sh, -ec]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ray-node: &ray-node
  <<: *cluster-image
  init: true
  restart: unless-stopped
  shm_size: 1gb
  networks: [cluster]
  volumes:
    - secrets:/data:ro
  configs:
    - {source: ray-provider, target: /home/stream-fmm/ray_bootstrap_config.yaml}
  environment: &ray-environment
    PGPASSFILE: /data/pgpass
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN_PATH: /data/ray-token
    RAY_USAGE_STATS_ENABLED: "0"
    # Ray posts one report even when told not to. Nothing listens here.
    RAY_USAGE_STATS_REPORT_URL: http://127.0.0.1:9

services:
  stream-fmm:
    build: .
    ports:
      # Only this machine can connect, unless STREAM_FMM_PUBLISH names another address, such as 0.0.0.0:8000.
      - "${STREAM_FMM_PUBLISH:-127.0.0.1:8000}:8000"
    environment: *settings
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  broker:
    profiles: [broker]
    image: eclipse-mosquitto:2
    user: mosquitto
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        echo "stream-fmm:$${BROKER_PASSWORD:?set it in .env}" >/mosquitto/data/passwords
        mosquitto_passwd -U /mosquitto/data/passwords
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    environment:
      BROKER_PASSWORD:
    ports:
      - "${BROKER_PUBLISH:-127.0.0.1:1883}:1883"
    volumes:
      - ./deploy/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - broker:/mosquitto/data
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # Makes the cluster's random secrets, once.
  secrets:
    <<: *cluster-image
    command:
      - |
        umask 077
        for name in token ray-token password; do
          [ -s $$name ] || python -c 'import secrets; print(secrets.token_hex(32))' >$$name
        done
        echo "*:*:*:stream_fmm:$$(cat password)" >pgpass
    network_mode: none
    volumes:
      - secrets:/data

  postgres:
    profiles: [cluster]
    image: postgres:18
    environment:
      POSTGRES_USER: stream_fmm
      POSTGRES_PASSWORD_FILE: /secrets/password
    networks: [cluster]
    volumes:
      - postgres:/var/lib/postgresql
      - secrets:/secrets:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stream_fmm]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  # The head and the front end offer no CPU, so the owners run on the workers.
  head:
    <<: *ray-node
    command:
      - >-
        exec ray start --block --head --port=6379 --num-cpus=0 --include-dashboard=false
        --object-store-memory=600000000 --node-ip-address=$$(hostname -i)
        --system-config='{"health_check_initial_delay_ms": 1000, "health_check_period_ms": 500,
        "health_check_timeout_ms": 2000, "health_check_failure_threshold": 3}'
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('head', 6379))"]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: {condition: service_completed_successfully}

  worker:
    <<: *ray-node
    command: ["exec ray start --block --address=head:6379 --object-store-memory=600000000"]
    healthcheck:
      # Ray's node manager is running.
      test: [CMD-SHELL, "grep -qsx raylet /proc/[0-9]*/comm"]
      interval: 5s
      start_period: 60s
    deploy:
      replicas: 2
    depends_on:
      head: {condition: service_healthy}

  # A front end must be on a node of Ray, so it starts one. It ends when it loses Ray, and is then restarted.
  front:
    <<: *ray-node
    command:
      - |
        ray start --address=head:6379 --num-cpus=0 --object-store-memory=600000000
        exec stream-fmm serve --ray head:6379 --database postgresql://stream_fmm@postgres/stream_fmm
    environment:
      <<: [*ray-environment, *settings]
      STREAM_FMM_OWNERS:
    networks: [cluster, default]
    ports:
      - "${STREAM_FMM_CLUSTER_PUBLISH:-127.0.0.1:8001}:8000"
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
      worker: {condition: service_healthy}

networks:
  # No way in or out, except through the front end.
  cluster:
    internal: true

configs:
  # Without this, Ray asks cloud metadata addresses where it is running.
  ray-provider:
    content: |
      provider:
        type: local

volumes:
  broker:
  data:
  postgres:
  secrets:
