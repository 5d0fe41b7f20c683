# From the repository's root: docker build --file deploy/Dockerfile --tag vffm .

# The full image has a C compiler, for platforms on which a dependency has no wheel.
FROM python:3.13.7-trixie AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY model model
COPY worker worker
# This Numba knows a cached source by its contents. Older ones go by file times, which layers round.
RUN python -m venv --without-pip /opt/vffm \
 && python -m pip --python /opt/vffm/bin/python install --no-cache-dir \
      ".[influx,msk,otlp,registry]" "numba>=0.68"
# What the worker never loads: test suites, headers, and Arrow's network clients.
RUN cd /opt/vffm/lib/python3.13/site-packages \
 && rm -r pyarrow/include \
 && find numba numpy pyarrow -type d -name tests -prune -exec rm -r {} + \
 && find pyarrow -regextype egrep -regex '.*_(azure|flight|gcs|s3)[^/]*\.so[^/]*' -delete
# Numba's cache is keyed by the processor, so compile for a generic one. Results are the same.
RUN NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/vffm/kernel \
    /opt/vffm/bin/python -I -m vffm_worker.cli.compiling \
 && /opt/vffm/bin/python -I -c "import pyarrow.parquet"
COPY deploy/entrypoint.sh /opt/vffm/entrypoint.sh

FROM python:3.13.7-slim-trixie
COPY --from=build /opt/vffm /opt/vffm
ENV PATH=/opt/vffm/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_DIR=/tmp/kernel \
    VFFM_HTTP__HOST=0.0.0.0
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The one folder that is written to, also under `docker run --read-only`.
VOLUME /tmp
WORKDIR /tmp
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["python", "-I", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.getenv('VFFM_HTTP__PORT', 9464))); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sh", "/opt/vffm/entrypoint.sh"]
CMD ["run"]
