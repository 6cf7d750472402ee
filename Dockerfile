FROM rust:1-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && python3 -m venv /opt/maturin \
    && /opt/maturin/bin/pip install "maturin>=1.9,<2"
WORKDIR /source
COPY . .
RUN /opt/maturin/bin/maturin build --release --locked --out /wheels

FROM python:3.13-slim-bookworm
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir /wheels/*.whl \
    && useradd --uid 10001 --create-home logsluice \
    && install --directory --owner logsluice /data
ENV LOKI_MCP_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
ENTRYPOINT ["logsluice"]
CMD ["serve"]
