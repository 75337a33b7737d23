FROM python:3.11-slim AS build
COPY . /source
# requirements.txt pins the versions; only what memadmin needs to run is installed.
RUN python -m venv /opt/memadmin \
    && /opt/memadmin/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.11-slim
COPY --from=build /opt/memadmin /opt/memadmin
RUN useradd --system --uid 10001 memadmin && install --directory --owner memadmin --mode 700 /data
ENV PATH=/opt/memadmin/bin:$PATH MEMADMIN_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=20)"]
ENTRYPOINT ["memadmin"]
CMD ["serve", "--host", "0.0.0.0"]
