import { expect } from 'chai';
import { refersTo } from '../../src/graph/uses/reference.ts';
import { referencesIn } from '../../src/graph/uses/references.ts';
import { refersFromBody } from '../../src/graph/uses/users.ts';
import { kubernetesMinor } from '../support/catalog.ts';
import { objectWith, servedFields } from '../support/openapi.ts';
import { startPlane } from '../support/plane.ts';
import { BY_VERSION, FOLLOWED, HOME, NAME, SET_ASIDE, USER } from '../support/reference-fields.ts';

const EVERY_API = ['--runtime-config=api/all=true', '--feature-gates=AllAlpha=true,AllBeta=true'];

const TELLING_NAME = /config_?map|secret|claim|persistentVolume|serviceAccount|volumeName/i;
const OPEN_ENDED_NAME = /Ref(erence)?s?$|^(reference|parameters|volumeAttributes|resourceNames)$/;
const TELLING_TYPE = /(Reference|Ref|KeySelector|Subject|RawExtension)$/;
const TELLING_WORDS = /config ?map|secret|persistent ?volume|\bpvc?s?\b|service ?account/i;
const NAMELESS_TYPES = ['boolean', 'integer', 'number', 'Quantity', 'Time'];

function looksLikeReference({ name, type, keys, path, description, isEnum }) {
  if (isEnum || NAMELESS_TYPES.includes(type)) return false;
  if (TELLING_NAME.test(name) || OPEN_ENDED_NAME.test(name) || TELLING_TYPE.test(type)) return true;
  if (name === 'options' && path.at(-1) === '{}') return true;
  // Any other object is judged by its fields.
  const canName = type === 'string' || keys.includes('name') || keys.includes('volumeClaimTemplate');
  return canName && TELLING_WORDS.test(description);
}

const covers = ({ fields, kinds }, { id, kind }) => fields.includes(id) && (kinds?.includes(kind.kind) ?? true);
const isFollowed = (field) => FOLLOWED.some((entry) => covers(entry, field));
const unique = (values) => [...new Set(values)].sort();

/** What is wrong with the references that come out of an object which has the entry's sample in this field. */
function faultOf(entry, field) {
  const { kind } = field;
  const home = kind.namespaced ? HOME : undefined;
  const body = objectWith(field, entry);
  const object = { ...body, metadata: { ...body.metadata, name: USER, namespace: home } };
  const { to, name = NAME, namespace = to === 'PersistentVolume' ? undefined : home } = entry;
  const references = referencesIn(kind, refersFromBody(kind) ? object : { metadata: object.metadata });
  const reaches = (referent) => references.some((reference) => refersTo(reference, { kind: to, ...referent }));
  if (!reaches({ name, namespace })) return `does not keep the ${to} ${namespace ?? ''}/${name}`;
  if (namespace && reaches({ name, namespace: 'unrelated' })) return `keeps a ${to} in an unrelated namespace`;
}

describe("the API server's schema, with every alpha and beta API on", () => {
  let plane, suspects;
  before(async () => {
    plane = await startPlane({ audit: false, apiServerFlags: EVERY_API });
    suspects = (await servedFields(plane.api)).filter(looksLikeReference);
  });
  after(() => plane?.stop());

  it('has no field that looks like a reference and is neither followed nor set aside with a reason', () => {
    const open = suspects.filter((field) => !isFollowed(field) && !SET_ASIDE.some((entry) => covers(entry, field)));
    const lines = unique(open.map(({ id, type, description }) => `${id} (${type}): ${description.slice(0, 100)}`));
    expect(lines, 'add these to test/support/reference-fields.ts').to.eql([]);
    expect(suspects.filter(({ kind }) => kind.apiVersion.includes('alpha'))).not.to.eql([]);
  });

  it('gives a reference of the right kind and namespace from each followed field, in every kind that has it', () => {
    const cases = FOLLOWED.flatMap((entry) =>
      suspects.filter((field) => covers(entry, field)).map((field) => ({ ...field, fault: faultOf(entry, field) })),
    );
    const faulty = cases.filter(({ fault }) => fault);
    expect(unique(faulty.map(({ kind, path, fault }) => `${kind.kind} ${path.join('.')} ${fault}`))).to.eql([]);
    expect(cases.length).to.be.above(300);
  });

  it('has every field that is listed, but for those of other versions', async () => {
    const minor = kubernetesMinor();
    const absent = BY_VERSION.filter(({ since = 0, until = Infinity }) => minor < since || minor > until);
    const unmatched = (entries, fields) =>
      entries.flatMap((entry) =>
        entry.fields.filter((id) => !fields.some((field) => field.id === id && covers(entry, field))),
      );
    const unfollowed = suspects.filter((field) => !isFollowed(field));
    const stale = [...unmatched(FOLLOWED, suspects), ...unmatched(SET_ASIDE, unfollowed)];
    expect(unique(stale).filter((id) => !absent.some(({ fields }) => fields.includes(id)))).to.eql([]);
  });
});
