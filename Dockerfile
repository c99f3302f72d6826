FROM python:3.13-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[notify,postgres]" \
    && useradd --system yourcall \
    && install --directory --owner yourcall --mode 700 /data
USER yourcall
ENV YOURCALL_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8642
HEALTHCHECK --interval=10s --start-period=10s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8642/healthz', timeout=5)"]
ENTRYPOINT ["yourcall"]
CMD ["serve", "--host", "0.0.0.0"]
