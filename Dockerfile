# One target for each image: docker build --target manager|runner|sandbox .
# hack/images assembles the same images where there is no container engine.
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd cmd
COPY config config
COPY internal internal
ARG TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH \
    go build -trimpath -tags=grpcnotrace -ldflags='-s -w' -o /out/ ./cmd/manager ./cmd/runner ./cmd/toolserver ./cmd/entrypoint
COPY LICENSE /base/licenses/
COPY hack/notices.sh hack/
RUN hack/notices.sh ./cmd/manager ./cmd/runner ./cmd/toolserver ./cmd/entrypoint >/base/licenses/THIRD_PARTY_NOTICES
RUN mkdir -p /base/etc/ssl/certs && mkdir -m 1777 /base/tmp && \
    cp /etc/ssl/certs/ca-certificates.crt /base/etc/ssl/certs/ && \
    printf 'root:x:0:0::/:/bin/sh\nnonroot:x:65532:65532::/tmp:/bin/sh\n' >/base/etc/passwd && \
    printf 'root:x:0:\nnonroot:x:65532:\n' >/base/etc/group

FROM --platform=$BUILDPLATFORM debian:12-slim AS programs
COPY hack/sandbox-root.sh /
ARG TARGETARCH
RUN /sandbox-root.sh $TARGETARCH /programs

FROM scratch AS sandbox
COPY --from=programs /programs /
COPY --from=build /base /
ENV PATH=/usr/bin:/bin LANG=C.UTF-8
CMD ["/bin/sh"]
USER 65532:65532

FROM scratch AS runner
COPY --from=build /base /
COPY --from=build /out/runner /out/toolserver /out/entrypoint /
USER 65532:65532
ENTRYPOINT ["/runner"]

FROM scratch AS manager
COPY --from=build /base /
COPY --from=build /out/manager /
USER 65532:65532
ENTRYPOINT ["/manager"]
