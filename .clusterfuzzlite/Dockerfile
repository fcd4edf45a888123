FROM gcr.io/oss-fuzz-base/base-builder-rust
RUN apt-get update && apt-get install -y cmake libboost-dev
COPY . $SRC/fathomline
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/fathomline
