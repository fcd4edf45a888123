#!/bin/bash -eu
# Builds the libFuzzer targets into $OUT, for ClusterFuzzLite and OSS-Fuzz.

cargo fuzz build -O
for target in $(cargo fuzz list); do
    cp fuzz/target/*/release/"$target" "$OUT/"
    # The limit is on a recipe. The case that it builds may be far longer.
    printf '[libfuzzer]\nmax_len = 65536\n' > "$OUT/$target.options"
done
