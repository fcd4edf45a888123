# Bitcoin Core needs a newer Boost and compiler than the default image has.
FROM gcr.io/oss-fuzz-base/base-builder-rust:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends cmake libboost-dev
# The image's own Rust is older than 1.95. Sanitizers need a nightly, and coverage builds need its source.
ENV RUSTUP_TOOLCHAIN=nightly-2026-04-15
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src \
    && rustup default "$RUSTUP_TOOLCHAIN" \
    && cargo install cargo-fuzz --locked --force
COPY . $SRC/fathomline
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/fathomline
