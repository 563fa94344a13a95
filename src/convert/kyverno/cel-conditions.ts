import type { ASTNode } from '@marcbachmann/cel-js';
import { MAX_LENGTH } from '../../api/schema.ts';
import { compileCel } from '../../expression/cel.ts';
import { checkGrammar } from '../../expression/cel/grammar.ts';
import { parse } from '../../expression/cel/syntax.ts';
import { messageOf } from '../../api/fault.ts';
import { celAge, readsClock } from './cel-age.ts';
import { namespaceTest, readsNamespace } from './cel-namespace.ts';
import { accessOf, BESIDE_AND, nodesIn, print } from './cel-print.ts';
import { all, any, constant, where, type Formula } from './formula.ts';
import type { Input } from './input.ts';
import { about, refuse, Unsayable, type Notes } from './obstacle.ts';

/** Kyverno's libraries that look beyond the object. */
const OUTSIDE = /^(http|resource|globalContext|globalcontext|image|imagedata|images)$/;

const OWN_NAMESPACE = 'object.metadata.namespace';

/** The CEL of one DeletingPolicy. */
export class CelConditions {
  /** Each with the earlier ones written out. Kyverno works one out only when it is read. */
  readonly #variables = new Map<string, () => ASTNode>();

  constructor(
    variables: Input,
    private readonly notes: Notes,
  ) {
    for (const variable of variables.list()) {
      const field = variable.fields('name', 'expression');
      const earlier = new Map(this.#variables);
      let tree: ASTNode | undefined;
      this.#variables.set(field('name').text(), () => (tree ??= expand(field('expression').text(), earlier)));
    }
  }

  /** That all of these hold, or with `negated` that one is false. */
  read(conditions: Input, negated = false): Formula {
    const formulas = conditions.list().map((condition) => {
      const expression = condition.fields('name', 'expression')('expression').text();
      return about(condition.path, () => this.#formulaOf(expand(expression, this.#variables), negated, condition.path));
    });
    return (negated ? any : all)(...formulas);
  }

  #formulaOf(node: ASTNode, negated: boolean, path: string): Formula {
    const of = (part: ASTNode, opposite = negated) => this.#formulaOf(part, opposite, path);
    if (node.op === 'value' && typeof node.args === 'boolean') return constant(node.args !== negated);
    if ((node.op === '&&' || node.op === '||') && (node.op === '&&') !== negated) {
      return all(...node.args.map((part) => of(part)));
    }
    if (!readsClock(node) && !readsNamespace(node)) return whereOf(node, negated);
    if (node.op === '!_') return of(node.args, !negated);
    // One true side is enough in CEL, even if the other fails.
    if (node.op === '&&' || node.op === '||') {
      return this.#anyOf(
        node.args.map((part) => () => of(part)),
        path,
      );
    }
    if (node.op === '?:') {
      const [test, then, otherwise] = node.args;
      return this.#anyOf([() => all(of(test, false), of(then)), () => all(of(test, true), of(otherwise))], path);
    }
    return readsClock(node) ? celAge(node, negated, this.notes) : namespaceTest(node, negated);
  }

  #anyOf(alternatives: readonly (() => Formula)[], path: string): Formula {
    const reasons: Unsayable[] = [];
    const kept = alternatives.flatMap((work) => {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof Unsayable)) throw error;
        reasons.push(error);
        return [];
      }
    });
    if (reasons[0] && kept.length === 0) throw reasons[0];
    for (const { message } of reasons) this.notes.omit('an alternative', `${path}: ${message}`);
    return any(...kept);
  }
}

function treeOf(source: string): ASTNode {
  if (source.length > 4 * MAX_LENGTH) refuse('it is too long for where');
  try {
    const syntax = parse(source, 'object');
    checkGrammar(syntax);
    return syntax.parsed.ast;
  } catch (error) {
    return refuse(`where cannot say it: ${messageOf(error)}`);
  }
}

/** The expression with its variables written out. */
function expand(source: string, variables: ReadonlyMap<string, () => ASTNode>): ASTNode {
  const tree = treeOf(source);
  const nodes = nodesIn(tree);
  const declared = nodes.flatMap((node) =>
    node.op === 'rcall' && node.args[2].length > 1 ? (accessOf(node.args[2][0]) ?? []).join() : [],
  );
  const hidden = declared.find((name) => ['object', 'variables', 'namespaceObject', 'time'].includes(name));
  if (hidden) refuse(`a loop in it has a variable called ${hidden}`);
  for (const node of nodes) {
    const name = node.op === 'id' ? node.args : node.op === 'call' ? node.args[0] : '';
    if (OUTSIDE.test(name) && !declared.includes(name)) {
      refuse(`it uses ${name}, and a policy here sees only the object`);
    }
    if (name === 'now' && node.op === 'call') {
      refuse('Kyverno has no now(), so it refuses this policy; write time.now()');
    }
  }
  return treeOf(
    print(tree, 0, (node) => {
      const [root, name = '', ...rest] = accessOf(node) ?? [];
      if (root === 'namespaceObject' && [name, ...rest].join() === 'metadata,name') return treeOf(OWN_NAMESPACE);
      if (root !== 'variables' || name === '' || rest.length > 0) return undefined;
      const variable = variables.get(name) ?? refuse(`there is no variable ${name} before it`);
      return about(`variables.${name}`, variable);
    }),
  );
}

function whereOf(node: ASTNode, negated: boolean): Formula {
  const text = negated ? `!(${print(node)})` : print(node, BESIDE_AND);
  try {
    compileCel(text);
  } catch (error) {
    return refuse(`where cannot say it: ${messageOf(error)}`);
  }
  return where(text);
}
