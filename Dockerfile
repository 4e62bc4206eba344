FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make dist && mkdir /opt/offhook && tar -xzf dist/*.tar.gz -C /opt/offhook --strip-components=1

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates espeak-ng libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 offhook \
    && install -d -o offhook -m 700 /var/lib/offhook /var/cache/offhook
COPY --from=build /opt/offhook /opt/offhook
ENV PATH=/opt/offhook:$PATH OFFHOOK_DATA_DIR=/var/lib/offhook OFFHOOK_MODELS_DIR=/var/cache/offhook
USER offhook
VOLUME /var/lib/offhook /var/cache/offhook
ENTRYPOINT ["offhook"]
CMD ["serve"]
