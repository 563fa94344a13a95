import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';

const imports = new Map();

function importsOf(file) {
  if (!imports.has(file)) {
    const specifiers = existsSync(file) ? readFileSync(file, 'utf8').matchAll(/ from '(\.[^']+\.ts)';$/gm) : [];
    imports.set(
      file,
      [...specifiers].map(([, path]) => resolve(dirname(file), path)),
    );
  }
  return imports.get(file);
}

function pathBetween(from, to, seen = new Set()) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const next of importsOf(from)) {
    const rest = pathBetween(next, to, seen);
    if (rest) return [from, ...rest];
  }
}

/** An ESLint rule. Unlike the published ones it counts `import type`, which leads a reader in a circle just the same. */
export const noCycle = {
  create: ({ filename, cwd, report }) => ({
    'ImportDeclaration, ExportAllDeclaration, ExportNamedDeclaration[source]'(node) {
      const specifier = node.source.value;
      const circle = specifier.startsWith('.') && pathBetween(resolve(dirname(filename), specifier), filename);
      if (circle) {
        report({ node, message: `This leads back here: ${circle.map((file) => relative(cwd, file)).join(' → ')}` });
      }
    },
  }),
};
