FROM node:26-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --no-audit --no-fund
COPY tsconfig.json build.ts ./
COPY build ./build
COPY src ./src
RUN npm run build && mkdir -p empty

# glibc, libstdc++ and CA roots, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/dist/feedpipe /usr/local/bin/feedpipe
COPY --from=build --chown=65532:65532 /src/empty /var/lib/feedpipe
USER 65532:65532
ENV STATE_DIRECTORY=/var/lib/feedpipe
VOLUME /var/lib/feedpipe
HEALTHCHECK --interval=30s --timeout=15s CMD ["/usr/local/bin/feedpipe", "health", "/etc/feedpipe/config.toml"]
ENTRYPOINT ["/usr/local/bin/feedpipe"]
CMD ["/etc/feedpipe/config.toml"]
