#!/bin/sh
# Writes a release archive for each OS/ARCH argument into dist/, and their checksums.
set -eu
version=$(go run ./roundrobin --version | cut -d' ' -f2)
rm -rf dist
for platform; do
	name=mcpcart_${version}_${platform%/*}_${platform#*/}
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -ldflags='-s -w' -o "dist/$name/bin/" ./...
	tar -cf - ./*.md docs/*.md docs/img docs/proxies experiments/*.md mcpcheck/scenarios | tar -xf - -C "dist/$name"
	tar -czf "dist/$name.tar.gz" -C dist "$name"
	rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >SHA256SUMS
cat SHA256SUMS
