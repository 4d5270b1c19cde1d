# Any image with glibc, Python 3.14 or later and its venv module will do.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS build
# Extras of the package, separated by commas.
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml README.md requirements.lock ./
COPY stream_fmm stream_fmm
COPY service service
RUN python3 -m venv /opt/stream-fmm \
    && /opt/stream-fmm/bin/pip install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}" \
    && /opt/stream-fmm/bin/pip uninstall --yes pip setuptools \
    && find /opt/stream-fmm/lib/*/site-packages/numba /opt/stream-fmm/lib/*/site-packages/scipy \
        -type d -name tests -prune -exec rm -r {} +

FROM ${BASE_IMAGE}
# Numba's cache is keyed by processor. Naming one that every machine can run lets any of them use the cache.
ARG CPU=generic
ENV PATH=/opt/stream-fmm/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CPU_NAME=${CPU} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/var/cache/stream-fmm \
    STREAM_FMM_HOST=0.0.0.0 \
    STREAM_FMM_PORT=8000 \
    STREAM_FMM_DATA_DIR=/data \
    STREAM_FMM_TOKEN_FILE=/data/token
RUN useradd --uid 10001 --user-group --create-home --shell /usr/sbin/nologin stream-fmm \
    && install --directory --owner 10001 --group stream-fmm /data /var/cache/stream-fmm
COPY --from=build /opt/stream-fmm /opt/stream-fmm
USER 10001
WORKDIR /data
RUN python -c "from service.process.warmup import warm_up; warm_up()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['STREAM_FMM_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stream-fmm"]
CMD ["serve"]
