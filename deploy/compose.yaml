# A server with PostgreSQL. See docs/how-to/service.md.
name: dragoman

services:
  server:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    environment:
      DRAGOMAN_SERVER__DATABASE: postgresql://dragoman@database/dragoman
      PGPASSWORD: ${POSTGRES_PASSWORD:?put one in deploy/.env}
    ports:
      - 127.0.0.1:8700:8700
    volumes:
      - data:/data
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    # It reaps whatever a program that is wrapped as a service leaves behind.
    init: true
    # Longer than server.drain and the 5 s that follow it.
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: &rotated
      driver: json-file
      options: {max-size: 20m, max-file: "5"}

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: dragoman
      POSTGRES_DB: dragoman
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # By TCP, since it answers on its socket already while it is being set up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dragoman]
      interval: 5s
      start_period: 1m
    logging: *rotated

volumes:
  data:
  database:
