#!/usr/bin/env bash
# Shows that the fuzz targets can fail. For each line below it removes one bounds check from a copy
# of the kernels, builds the emulator from that, and fuzzes until the target catches it.
#
# Usage, from the checkout's root: selftest.sh BUILD, where BUILD holds fuzz.test and the emulator.
set -euo pipefail

# target | file in internal/stages | the check
mutations='
FuzzPlainStrings|offsets/plain.cu|length > left - kPrefixSize
FuzzDictionaryIndices|hybrid/indices.cu|index >= limit
FuzzLevels|hybrid/levels.cu|stream->size > page->size
FuzzDeltaByteArray|delta/lengths.cu|prefix > previous
FuzzSnappy|decompress/decoder.cuh|taken.length() > dst_size_ - written_
FuzzZstd|zstd/execute.cuh|size > task.dst_size - output.written
FuzzDamagedPage|hybrid/indices.cu|index >= limit
'

build=$(realpath "$1")
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
mkdir "$copy/build"
cp -a Makefile internal "$copy"
cp -a "$build/emulator" "$copy/build"
# The lists of headers name their objects by path.
find "$copy/build" -name '*.d' -exec sed -i -E '1s|^.*/emulator/([^ :]*\.o):|build/emulator/\1:|' {} +

# Runs the fuzz binary in the copy, so that failing inputs do not become seeds.
fuzz() {
	rm -rf "$copy/testdata"
	(cd "$copy" && LD_LIBRARY_PATH=$copy/build/emulator "$build/fuzz.test" "$@" >"$copy/log" 2>&1)
}

missed=0
while IFS='|' read -r target file check; do
	[[ $target ]] || continue
	path=internal/stages/$file
	source=$(<"$path")
	if [[ $source != *"$check"* ]]; then
		echo "$file no longer has the check: $check" >&2
		exit 1
	fi
	make -s -C "$copy" emulator BUILD=build
	fuzz -test.run "^$target\$" || { cat "$copy/log" && exit 1; }

	printf '%s\n' "${source/"$check"/false}" >"$copy/$path"
	make -s -C "$copy" emulator BUILD=build 2>"$copy/log" || { cat "$copy/log" && exit 1; }
	start=$SECONDS
	if fuzz -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${FUZZTIME:-2m}" -test.fuzzcachedir "$copy/cache"; then
		echo "MISSED  $target: $file without ($check)"
		missed=1
	else
		reason=$(grep -m1 -oE '(on the GPU|the backends disagree).{0,80}' "$copy/log") || { cat "$copy/log" && exit 1; }
		echo "caught  $target: $file without ($check), in $((SECONDS - start)) s: $reason"
	fi
	cp "$path" "$copy/$path"
done <<<"$mutations"
exit "$missed"
