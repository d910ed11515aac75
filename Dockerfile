# This file has not been built or run; docs/deployment.md says how it is meant to be used.
FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 \
    POSTILLA_HOME=/data/home \
    POSTILLA_CACHE=/data/cache \
    HF_HOME=/data/huggingface

WORKDIR /build
COPY constraints.txt ./
COPY scripts/install_torch.py scripts/
RUN python scripts/install_torch.py
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN pip install --constraint constraints.txt ".[ocr,postgres]" \
    && useradd --create-home --uid 1000 postilla \
    && install --directory --owner postilla /data

USER postilla
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz', timeout=20)"]
ENTRYPOINT ["postilla"]
CMD ["serve", "--host", "0.0.0.0", "--watch"]
