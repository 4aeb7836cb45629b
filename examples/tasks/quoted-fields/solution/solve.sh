#!/bin/sh
cat > row.mjs <<'END'
export function splitRow(line) {
  const fields = `,${line}`.matchAll(/,(?:"((?:[^"]|"")*)"|([^,]*))/g);
  return [...fields].map(([, quoted, plain]) => plain ?? quoted.replaceAll('""', '"'));
}
END
