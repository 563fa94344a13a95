import { objectName, resourceName } from '../../api/kind.ts';
import { describeTaken } from '../../api/taken.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import { treeOf, type BlockerTree } from '../../preview/blocker-tree.ts';
import { describeStep } from '../../preview/object-report.ts';
import { delayOf } from '../../preview/plan.ts';
import type { PolicyReport } from '../../preview/policy-report.ts';
import { formatDuration, type Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { jsonLines } from '../json.ts';
import { bold, STATE_STYLES, type Line } from '../terminal.ts';
import type { Answer } from './answer.ts';
import { describeFate, fateOf } from './fate.ts';
import { removalAdvice } from './last-resort.ts';
import { nextSteps } from './next-steps.ts';
import { WAY_OUT_IN_GIT, type Generated } from '../../preview/generated.ts';

export const WHY_FORMATS = { text, json };

function json(answer: Answer): Line[] {
  const { kind, summary, explanation, webhooks, refusals, reports, along, around, policyGap } = answer;
  const fate = explanation ? undefined : fateOf(answer);
  return jsonLines({
    ...referenceTo(kind, summary),
    terminating: summary.termination !== undefined,
    ...(explanation && {
      ...diagnose(explanation),
      ...treeOf(explanation, 100),
      webhooks,
      nextSteps: nextSteps(answer),
      release: removalAdvice(answer),
    }),
    refusals,
    damage: answer.damage,
    hold: answer.hold,
    generated: answer.generated,
    policies: reports,
    deleteAt: fate && formatTime(fate.deleteAt),
    goesWith: along.first && {
      ...along.first.root,
      policy: along.first.policy,
      deleteAt: formatTime(along.first.deleteAt),
    },
    doubts: along.doubts.length > 0 ? along.doubts : undefined,
    goesWithNamespace: around && { policy: around.policy, deleteAt: formatTime(around.deleteAt) },
    policyGap,
  });
}

function* text(answer: Answer): Generator<Line> {
  const { kind, summary, explanation, now } = answer;
  if (explanation) {
    const tree = treeOf(explanation, 10);
    yield [bold(heading(tree, now))];
    yield* branches(tree, '', now);
  } else {
    yield [bold(`${objectName(kind, summary)} ${describeFate(answer)}`)];
  }
  yield* section('Already deleted', answer.damage ? [`It is not whole: ${answer.damage}`] : []);
  yield* section('Its hold', hold(answer));
  yield* section('Its ApplicationSet', answer.generated ? describeGenerated(answer.generated) : []);
  yield* section('Refusals and webhooks', admission(answer));
  yield* section('Policies', policies(answer));
  yield* section('Its keep mark', unseenMark(answer));
  yield* section('Not known', answer.along.doubts);
  yield* section('Next step', nextSteps(answer).flatMap(sentences));

  const advice = removalAdvice(answer);
  if (!advice) return;
  const lead = advice.policy ? `add this to the policy ${advice.policy}` : 'apply this policy';
  const lines = advice.lines.map((line) => `  ${line}`);
  yield* section('Last resort', [
    `If that controller will never finish, ${lead}:`,
    '',
    ...lines,
    '',
    ...advice.afterwards,
    '',
    advice.commands.length > 1 ? 'Or remove them by hand, once:' : 'Or remove it by hand, once:',
    ...advice.commands.map((command) => `  ${command}`),
    '',
    ...sentences(`Risk: ${advice.risk}`),
  ]);
}

function hold({ hold: held, now }: Answer): string[] {
  if (!held) return [];
  const { policy, record, until, message } = held;
  const stay = (time: string) => (Date.parse(time) > now ? `stays at least until ${time}` : 'is still there');
  return [
    ...(policy && record ? [`The policy ${policy} held it, to delete ${objectName(record, record)}`] : []),
    `Its data ${until ? stay(until) : 'is not held'}: ${message}`,
  ];
}

function describeGenerated({ applicationSet, lastDeploy }: Generated): string[] {
  return [`The ApplicationSet ${applicationSet} makes it. Its last deploy was at ${lastDeploy}`, WAY_OUT_IN_GIT];
}

function unseenMark({ kind, summary, along, around }: Answer): string[] {
  const { policy } = along.first ?? around ?? {};
  if (!summary.traits.keepMark || policy === undefined) return [];
  return [`It stops the policy ${policy} only if that searches ${resourceName(kind)}. See its cascadeKinds`];
}

/** A sentence to a line, with the later ones indented. */
function sentences(paragraph: string): string[] {
  return paragraph.split(/(?<=\.) (?=[A-Z])/).map((sentence, index) => (index > 0 ? `  ${sentence}` : sentence));
}

function section(title: string, lines: readonly Line[]): Line[] {
  const indented = lines.map((line) => (line === '' ? line : ['  ', line].flat()));
  return lines.length > 0 ? ['', [bold(title)], ...indented] : [];
}

function heading(node: BlockerTree, now: Instant): string {
  const age = node.terminatingSince && now - Date.parse(node.terminatingSince);
  const state =
    typeof age === 'number' &&
    (age < 0 ? `in its grace period for ${formatDuration(-age, 2)} more` : `terminating for ${formatDuration(age, 2)}`);
  return [objectName(node, node), state, node.keepMark && 'marked keep'].filter(Boolean).join(', ');
}

function* branches({ causes }: BlockerTree, indent: string, now: Instant): Generator<Line> {
  const fork = (isLast: boolean) => (isLast ? (['└─ ', '   '] as const) : (['├─ ', '│  '] as const));
  for (const [index, { message, until, waitsFor, more }] of causes.entries()) {
    const [twig, stem] = fork(index === causes.length - 1);
    const style = STATE_STYLES[until ? 'pending' : 'stuck'];
    yield [indent + twig, waitsFor.length > 0 ? message : { text: message, style }];
    for (const [position, child] of waitsFor.entries()) {
      const [childTwig, childStem] = fork(position === waitsFor.length - 1 && more === 0);
      yield `${indent}${stem}${childTwig}${heading(child, now)}${child.causes.length > 0 ? '' : ' (see above)'}`;
      yield* branches(child, indent + stem + childStem, now);
    }
    if (more > 0) yield `${indent}${stem}└─ and ${more} more`;
  }
}

function admission({ webhooks, refusals }: Answer): Line[] {
  return [
    ...refusals.map(
      (refusal) =>
        `The policy ${refusal.policy} was refused a write to ${objectName(refusal, refusal)}: ${refusal.message}`,
    ),
    ...(webhooks ?? []).map(({ name, configuration, trouble }) => {
      const effect = trouble
        ? `refuses every removal of a finalizer: ${trouble}`
        : 'must admit the removal of a finalizer';
      return `The webhook ${name} (${configuration.kind} ${configuration.name}) ${effect}`;
    }),
    ...(webhooks ? [] : ['Webhooks were not checked: that takes the right to list their configurations']),
  ];
}

function policies({ reports, noticed, along: { first }, around, policyGap, now, kind }: Answer): Line[] {
  const takers = [first?.policy, around?.policy];
  const namesOtherKinds = (report: PolicyReport) => 'mismatch' in report && report.mismatch.field === 'targets';
  const others = reports.filter(namesOtherKinds).flatMap(({ name }) => (takers.includes(name) ? [] : name));
  const relevant = reports
    .filter((report) => !namesOtherKinds(report))
    .sort((a, b) => Number(b.matched) - Number(a.matched));
  return [
    ...relevant.flatMap((report) => reportLines(report, now)),
    ...noticed.flatMap(({ policy, deleteAt, extendUpTo }) => [
      `${policy}: its notice says that it goes at ${formatTime(deleteAt)}`,
      ...(extendUpTo < Infinity ? [describeCap(formatTime(extendUpTo))] : []),
    ]),
    ...(first
      ? [
          `${first.policy}: deletes ${objectName(first.root, first.root)} at ${formatTime(first.deleteAt)}, which takes it along`,
        ]
      : []),
    ...(around
      ? [`${around.policy}: deletes its Namespace at ${formatTime(around.deleteAt)}, with all that is in it`]
      : []),
    ...(others.length > 0
      ? [`Not matched, since their targets do not include ${kind.kind}: ${others.join(', ')}`]
      : []),
    ...(policyGap ? [`${reports.length > 0 ? 'No CleanupPolicy' : 'None'} read from the cluster: ${policyGap}`] : []),
    ...(reports.length === 0 && !policyGap ? ['The cluster has none'] : []),
  ];
}

function describeCap(time: string): string {
  return `  it can be extended up to ${time}; only ${KEEP}=true keeps it longer`;
}

function reportLines(report: PolicyReport, now: Instant): Line[] {
  if ('invalid' in report) return [`${report.name}: invalid, so it does nothing: ${report.invalid}`];
  if ('mismatch' in report) {
    const { field, wanted, found } = report.mismatch;
    return [`${report.name}: not matched by ${field}: wanted ${wanted}; found ${found}`];
  }
  const { name, state, reason, message, dueAt, deleteAt, extendUpTo, owner, notes, finalizers, teardown = [] } = report;
  const taken = report.cascade && describeTaken(report.cascade);
  const when = (time: string) => {
    const left = Date.parse(time) - now;
    return `${time} (${left > 0 ? `in ${formatDuration(left, 2)}` : `${formatDuration(-left, 2)} ago`})`;
  };
  const deadline =
    dueAt && (reason === 'NotDue' || state === 'due') ? ` ${state === 'due' ? 'since' : 'until'} ${when(dueAt)}` : '';
  const detail =
    state === 'stuck' || state === 'pending' ? '' : `${deadline}${state === 'kept' ? ` (${reason})` : ''}: ${message}`;
  return [
    [`${name}: `, { text: state, style: STATE_STYLES[state] }, detail],
    ...(deleteAt && deleteAt !== dueAt && Date.parse(deleteAt) > now ? [`  goes at ${when(deleteAt)}`] : []),
    ...(extendUpTo && deleteAt !== undefined ? [describeCap(when(extendUpTo))] : []),
    ...(report.lastDeploy ? [`  its last deploy was at ${when(report.lastDeploy)}`] : []),
    ...(report.unusedSince ? [`  it has been unused and unchanged since ${when(report.unusedSince)}`] : []),
    ...(taken ? [`  it takes along ${taken}`] : []),
    ...(owner ? [`  its owner is ${owner}`] : []),
    ...teardown.map((step) => `  teardown step ${step.step}: ${describeStep(step)}`),
    ...finalizers
      .slice(0, 10)
      .map(
        (removal) =>
          `  removes ${removal.finalizer} from ${objectName(removal, removal)} ${delayOf(removal) ?? `at ${when(removal.dueAt)}`}`,
      ),
    ...notes.map((note) => `  ${note}`),
  ];
}
