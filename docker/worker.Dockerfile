# The image for `outlast worker`. Build it at the top of a clone:
#   docker build -t outlast-worker -f docker/worker.Dockerfile .
FROM node:22-bookworm-slim AS build
WORKDIR /opt/outlast
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
# By name, so that no .env can end up in a layer.
COPY tsconfig.json ./
COPY bin bin
COPY python python
COPY scripts scripts
COPY skills skills
COPY activities activities
COPY cli cli
COPY lib lib
COPY web web
COPY worker worker
COPY workflows workflows
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -r activities cli lib scripts web worker workflows tsconfig.json

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git procps python3 socat tini \
  && rm -rf /var/lib/apt/lists/*
# Root owns the code, so nothing that the worker runs can change it.
COPY --from=build /opt/outlast /opt/outlast
RUN ln -s /opt/outlast/bin/outlast.js /usr/local/bin/outlast

# The image's `node` user, by number so that Kubernetes can check `runAsNonRoot`.
USER 1000:1000
WORKDIR /home/node
ENV LANG=C.UTF-8 \
  OUTLAST_HOME=/home/node/outlast \
  OUTLAST_LOG_FORMAT=json \
  OUTLAST_HEALTH_ADDRESS=0.0.0.0:8080 \
  OUTLAST_METRICS_ADDRESS=0.0.0.0:9464
EXPOSE 8080 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/health').then((answer) => process.exit(answer.ok ? 0 : 1))"]
# Commands' runners are detached, so something has to reap them.
ENTRYPOINT ["tini", "--", "outlast"]
CMD ["worker"]
