# Two servers, PostgreSQL and a proxy. This file has never been run; see docs/several-servers.md.
name: postilla-servers

x-server: &server
  build: ..
  restart: unless-stopped
  stop_grace_period: 20s
  env_file:
    - path: postilla.env # further settings, the same for both servers
      required: false
  environment:
    POSTILLA_DATABASE_URL: postgresql://postilla@database/postilla
    PGPASSWORD: &password ${DATABASE_PASSWORD:?Choose a password for the database}
  depends_on:
    database:
      condition: service_healthy

x-policies: &policies ${POLICIES:-../data/sample/docs}:/policies:ro

services:
  database:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: postilla
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while a new database is being set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postilla]
      interval: 5s
      start_period: 1m

  # The image checks their health. Their volumes hold only the models and a copy of the index.
  one:
    <<: *server
    volumes: ["one:/data", *policies]
  two:
    <<: *server
    volumes: ["two:/data", *policies]

  proxy:
    image: nginx:1.28
    restart: unless-stopped
    ports:
      - "127.0.0.1:8000:8000" # for a TLS proxy on the host
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: # nginx looks their addresses up only when it starts
      one: { condition: service_started, restart: true }
      two: { condition: service_started, restart: true }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/healthz"]
      start_period: 5m

volumes:
  database:
  one:
  two:
