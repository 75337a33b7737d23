FROM python:3.11-slim AS build
COPY . /source
# For a smaller image: --build-arg EXTRAS=anthropic, or EXTRAS= for none.
ARG EXTRAS=anthropic,semantic
# requirements.txt pins the versions; only what memadmin needs to run is installed.
RUN python -m venv /opt/memadmin \
    && /opt/memadmin/bin/pip install --no-cache-dir --constraint /source/requirements.txt "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
COPY --from=build /opt/memadmin /opt/memadmin
RUN useradd --system --uid 10001 --home-dir /cache memadmin \
    && install --directory --owner memadmin --mode 700 /data /cache
# Embedding models are downloaded into /cache.
ENV PATH=/opt/memadmin/bin:$PATH MEMADMIN_DATA_DIR=/data XDG_CACHE_HOME=/cache
USER 10001
VOLUME /data /cache
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=20)"]
ENTRYPOINT ["memadmin"]
CMD ["serve", "--host", "0.0.0.0"]
