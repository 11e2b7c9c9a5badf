FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 LANG=C.UTF-8 CRONSITE_HOME=/data
WORKDIR /app
COPY requirements.txt .
RUN pip install -r requirements.txt
COPY . .
RUN pip install --no-deps --editable . \
    && useradd --create-home --uid 1000 cronsite \
    && install -d -o cronsite -m 700 /data /data/workspaces /scripts

USER cronsite
EXPOSE 8000
CMD ["cronsite", "serve", "--host", "0.0.0.0"]
