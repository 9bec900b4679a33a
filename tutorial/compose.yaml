# A central on PostgreSQL and two satellites behind nginx, watched by Prometheus.
# docs/guides/operations.md has the commands.
name: graphium

x-server: &server
  image: graphium
  pull_policy: never  # it is built from this checkout
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-environment: &environment
  GRAPHIUM_ACCOUNTS_FILE: /run/secrets/accounts.json
  FORWARDED_ALLOW_IPS: "*"  # clients come through nginx alone

x-satellite: &satellite
  <<: *server
  command: [graphium-satellite]
  secrets: [accounts.json, satellite-password]

x-subscription: &subscription
  <<: *environment
  GRAPHIUM_SUBSCRIBE: osm
  GRAPHIUM_CENTRAL_URL: http://central:8080/graphium/api
  GRAPHIUM_CENTRAL_USER: satellite
  GRAPHIUM_CENTRAL_PASSWORD_FILE: /run/secrets/satellite-password

services:
  postgresql:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: graphium
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    secrets: [database-password]
    volumes: [postgresql:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, graphium]
      interval: 2s
      retries: 30

  central:
    <<: *server
    environment:
      <<: *environment
      GRAPHIUM_DATABASE_URL_FILE: /run/secrets/database-url
    secrets: [accounts.json, database-url]
    volumes: [central:/data]
    depends_on:
      postgresql: {condition: service_healthy}

  satellite-1:
    <<: *satellite
    environment:
      <<: *subscription
      GRAPHIUM_NAME: satellite-1
    volumes: [satellite-1:/data]

  satellite-2:
    <<: *satellite
    environment:
      <<: *subscription
      GRAPHIUM_NAME: satellite-2
    volumes: [satellite-2:/data]

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports: [127.0.0.1:8443:8443]
    secrets: [tls.crt, tls.key]
    volumes: [./nginx.conf:/etc/nginx/nginx.conf:ro]
    depends_on:  # it looks up their addresses only when it starts
      central: {condition: service_started, restart: true}
      satellite-1: {condition: service_started, restart: true}
      satellite-2: {condition: service_started, restart: true}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: [127.0.0.1:9090:9090]
    secrets: [prometheus-password]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

volumes:
  postgresql:
  central:
  satellite-1:
  satellite-2:
  prometheus:

secrets:  # made by make-secrets.sh
  accounts.json: {file: secrets/accounts.json}
  satellite-password: {file: secrets/satellite-password}
  prometheus-password: {file: secrets/prometheus-password}
  database-password: {file: secrets/database-password}
  database-url: {file: secrets/database-url}
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
