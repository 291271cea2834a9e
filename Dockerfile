FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY rose rose
COPY api api
COPY validation validation
RUN python -m venv /opt/rose && /opt/rose/bin/pip install --no-cache-dir ".[postgres,bedrock,azure]"

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data rose && install -d -o rose -g rose /data
COPY --from=build /opt/rose /opt/rose
# Inside a container, loopback could not be published.
ENV PATH=/opt/rose/bin:$PATH ROSE_HOME=/data ROSE_HOST=0.0.0.0 ROSE_PORT=8000
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$ROSE_PORT/readyz')"
ENTRYPOINT ["rose"]
CMD ["serve"]
