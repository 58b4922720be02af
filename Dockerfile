FROM --platform=$BUILDPLATFORM golang:1.26 AS source
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
RUN mkdir /empty

FROM source AS build
RUN --mount=type=cache,target=/root/.cache/go-build make build

FROM source AS build-demo
RUN --mount=type=cache,target=/root/.cache/go-build go build -trimpath -o bin/dlqwatch-demo ./cmd/dlqwatch-demo

FROM scratch AS base
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=source --chown=65532:65532 /empty /var/lib/dlqwatch
COPY --from=source --chown=65532:65532 /empty /tmp
USER 65532:65532

# The simulated workload of deploy/compose.
FROM base AS demo
COPY --from=build-demo /src/bin/dlqwatch-demo /usr/bin/
ENTRYPOINT ["/usr/bin/dlqwatch-demo"]

FROM base AS dlqwatch
COPY --from=build /src/bin/dlqwatch /usr/bin/
# The default --storage.path is relative, so the state is in the volume whatever flags replace CMD.
WORKDIR /var/lib/dlqwatch
VOLUME /var/lib/dlqwatch
EXPOSE 10942
ENTRYPOINT ["/usr/bin/dlqwatch"]
CMD ["--config.file=/etc/dlqwatch/dlqwatch.yml"]
