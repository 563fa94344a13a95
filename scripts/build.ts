import { build } from 'esbuild';

/* One file, with its dependencies: it starts faster, and holds only the parts of them that are used. */
await build({
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/kubesweep.js',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: 'linked',
  banner: {
    js: [
      '#!/usr/bin/env node',
      // CommonJS dependencies expect `require`.
      "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    ].join('\n'),
  },
  logLevel: 'warning',
});
