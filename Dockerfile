# One image for both servers and the command. docs/guides/operations.md tells how to run it.

FROM debian:12-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates openssl python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN python3 -m venv --without-pip /opt/graphium \
    && pip --python /opt/graphium/bin/python install --no-cache-dir '/source[postgresql,s3]' \
    && find /opt/graphium/lib -type d \( -name tests -o -name include \) -prune -exec rm -r {} +

FROM base
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /data graphium \
    && install -d -o graphium -g graphium -m 700 /data
COPY --from=build /opt/graphium /opt/graphium
ENV PATH=/opt/graphium/bin:$PATH \
    HOME=/data \
    GRAPHIUM_DATA=/data \
    GRAPHIUM_HOST=0.0.0.0 \
    GRAPHIUM_PORT=8080
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python3", "-c", \
    "import http.client, os; server = http.client.HTTPConnection('127.0.0.1', os.environ['GRAPHIUM_PORT']); server.request('GET', '/health'); assert server.getresponse().status == 200"]
# tini collects the processes that a killed job leaves behind.
ENTRYPOINT ["tini", "--"]
CMD ["graphium-central"]
