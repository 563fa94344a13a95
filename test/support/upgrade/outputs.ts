import { expect } from 'chai';
import { parseMetrics } from '../telemetry.ts';
import { keysOf, sorted } from './facts.ts';
import { AGEING } from './policies.ts';

const QUESTIONS = [
  'widget/held -n stuck',
  'widget/owner -n stuck',
  'pvc/data -n stuck',
  'pod/stranded -n stuck',
  'ns/ending',
  'ns/env-kept',
  'widget/evidence -n refused',
  'widget/not-due -n waiting',
  'widget/tmp-blue -n every-filter',
];

/** Whether these are logged depends on timing. */
const INCIDENTAL = /^(policy is Syncing|cannot write status|cannot read|cannot confirm|lost the Lease)/;

/** The values of these labels are fixed. Those of the others depend on what has happened. */
const FIXED_LABELS = ['state', 'le', 'kind'];

async function json(cluster, build, args) {
  const { stdout, stderr } = await build.run(cluster, [...args, '-o', 'json']);
  expect(stdout, stderr).not.to.equal('');
  return JSON.parse(stdout);
}

/** Each way in which the program speaks to other programs. */
export const outputs = {
  async plan({ cluster, build, names }) {
    const { policies } = await json(cluster, build, [
      'plan',
      ...names.filter((name) => name !== 'invalid' && name !== AGEING),
    ]);
    return sorted(policies.flatMap((plan) => keysOf(plan, plan.name)));
  },

  async why({ cluster, build }) {
    const facts = [];
    for (const question of QUESTIONS) {
      const answer = await json(cluster, build, ['why', ...question.split(' ')]);
      facts.push(
        ...keysOf({ ...answer, policies: answer.policies.filter(({ name }) => name !== AGEING) }, `${question} `),
      );
    }
    const guest = await cluster.user('guest');
    facts.push(
      ...keysOf(
        await json(guest, build, ['why', 'widget/last', '-n', 'keeping']),
        'without the right to list policies ',
      ),
    );
    return sorted(facts);
  },

  async metrics({ operator }) {
    const { port } = operator.logs.find(({ message }) => message === 'serving metrics and probes');
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    const label = ([key, value]) => (FIXED_LABELS.includes(key) ? `${key}="${value}"` : key);
    const series = parseMetrics(text).series.flatMap(({ name, labels }) =>
      Object.entries(labels).map((pair) => `${name}{${label(pair)}}`),
    );
    return sorted([...text.match(/(?<=^# TYPE ).*/gm), ...series]);
  },

  async events({ cluster }) {
    const events = await cluster.api.list({ apiVersion: 'v1', kind: 'Event' });
    const ours = events.filter((event) => /kubesweep/.test(event.reportingComponent || event.source?.component));
    return sorted(ours.map(({ type, reason, involvedObject }) => `${type} ${reason} on a ${involvedObject.kind}`));
  },

  /** A leader under another name would act beside the old one during a rollout. */
  async leases({ cluster }) {
    const kind = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: 'kubesweep-system' };
    return cluster.names(kind, kind.namespace);
  },

  log: ({ operator }) =>
    sorted(
      operator.logs
        .filter(({ message }) => !INCIDENTAL.test(message))
        .flatMap((line) => keysOf(line, `"${line.message}" `)),
    ),
};
