# The bundle is plain JavaScript, so one native build serves every platform.
FROM --platform=$BUILDPLATFORM node:24-alpine AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.ts scripts/
COPY src src
# With no package.json beside it, the extension is what says that it is a module.
RUN npm run build && mv dist/kubesweep.js dist/kubesweep.mjs

FROM node:24-alpine
COPY --from=build /build/dist /app
# A number, since the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
ENTRYPOINT ["node", "/app/kubesweep.mjs"]
CMD ["run"]
