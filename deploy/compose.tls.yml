# Puts Redis and MinIO behind TLS. `python3 -m deploy.make_secrets --address IP` makes the certificates,
# and names this file in .env.
x-authority: &authority { source: authority, target: /etc/regiontag/ca.crt }
x-certificate: &certificate { source: certificate, target: /certs/public.crt }
x-key: &key { source: key, target: /certs/private.key }

x-client: &client
  secrets: [*authority]
  environment:
    REGIONTAG_BROKER: rediss://:${REDIS_PASSWORD}@redis:6379/0?ssl_ca_certs=/etc/regiontag/ca.crt
    AWS_ENDPOINT_URL: https://minio:9000
    AWS_CA_BUNDLE: /etc/regiontag/ca.crt

services:
  redis:
    secrets: [*authority, *certificate, *key]
    environment:
      LISTENER: |
        port 0
        tls-port 6379
        tls-cert-file /certs/public.crt
        tls-key-file /certs/private.key
        tls-auth-clients no
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", --tls, --cacert, /etc/regiontag/ca.crt, ping]
  minio:
    secrets: [*authority, *certificate, *key]
    healthcheck:
      test: [CMD, curl, -fsS, --cacert, /etc/regiontag/ca.crt, "https://localhost:9000/minio/health/cluster"]
  grant: *client
  coordinator: *client
  worker: *client
  flower: *client

secrets:
  authority: { file: .secrets/ca.crt }
  certificate: { file: .secrets/server.crt }
  key: { file: .secrets/server.key }
