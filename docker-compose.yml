# `docker compose up -d` starts the service. Its first start writes a random token into the volume:
#   docker compose exec stream-fmm cat /data/token
name: stream-fmm

services:
  stream-fmm:
    build: .
    ports:
      # Only this machine can connect, unless STREAM_FMM_PUBLISH names another address, such as 0.0.0.0:8000.
      - "${STREAM_FMM_PUBLISH:-127.0.0.1:8000}:8000"
    environment:
      # Passed on only if set, and then used in place of the generated token.
      - STREAM_FMM_TOKEN
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
