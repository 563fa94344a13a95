import { widget } from '../fixtures.ts';

export const subject = widget('default', 'pr-12', {
  labels: { team: 'shop', 'app.kubernetes.io/name': 'cart', constructor: 'acme' },
  spec: {
    ...{ size: 3, zero: 0, minus: -7, ratio: 0.5, huge: 1e30, rounded: 2 ** 60, on: true, off: false, nothing: null },
    ...{ empty: '', word: 'Straße', wide: 'a😀é😀b', padded: '\u0085 x\ufeff ', digits: '42', csv: 'a,b,,c' },
    ...{ note: 'keep until ticket 12', time: '2027-03-28T01:30:00.123456789+02:00', span: '1h30m' },
    ...{ none: [], numbers: [3, 1, 2], words: ['b', 'a'], mixed: [1, 'a', 2.5, null], blank: {}, pair: { a: 1, b: 2 } },
    containers: [{ name: 'main', image: 'nginx:1.27' }, { name: 'side' }],
  },
});

/** One expression a line. `$x` stands for `object.spec.x`. */
const rows = (text) =>
  text.raw[0]
    .trim()
    .replaceAll(/\$(?=\w)/g, 'object.spec.')
    .split(/\n\s*/);

/** True, here and in Kubernetes. */
export const holding = rows`
  has($containers[0].image) && !has($containers[1].image)
  has($nothing) && !has($nothing.a) && !has($word.a) && !has(object.?status.phase) && has(object.?spec.size)
  !has($toString) && object.metadata.labels.constructor == 'acme' && {'constructor': 1}.size() == 1
  matches(object.metadata.name, '^pr-[0-9]+$') && $word.matches('(?i)^STRA') && $wide.matches('^a.é.b$')
  $csv.replace(',', '') == 'abc' && $csv.replace(',', '$&', 2) == 'a$&b$&,c' && $csv.replace(',', '-', 0) == $csv
  $wide.replace('', '-') == '-a-😀-é-😀-b-' && $wide.replace('', '-', 2) == '-a-😀é😀b' && ''.replace('', 'x') == 'x'
  $wide.charAt(1) == '😀' && $wide.charAt(5) == '' && size($wide) == 5 && size(bytes($wide)) == 12
  $wide.indexOf('é') == 2 && $wide.indexOf('😀', 2) == 3 && $wide.lastIndexOf('😀') == 3 && $wide.lastIndexOf('😀', 2) == 1
  $wide.substring(2) == 'é😀b' && $wide.substring(1, 2) == '😀' && $wide.split('').size() == 5
  $word.upperAscii() == 'STRAßE' && 'ÉA'.lowerAscii() == 'Éa' && $padded.trim() == 'x\ufeff'
  $csv.split(',') == ['a', 'b', '', 'c'] && $csv.split(',', 2) == ['a', 'b,,c'] && $csv.split(',', 0) == []
  $words.join() == 'ba' && $words.join($digits) == 'b42a' && strings.quote('a"\n') == '"a\\"\\n"'
  '%s-%d%%'.format([$word, 3]) == 'Straße-3%'
  $note.find('[0-9]+') == '12' && $csv.findAll('[a-z]*') == ['a', 'b', '', 'c'] && $csv.findAll('\\w', 2) == ['a', 'b']
  $wide.findAll('').size() == 6
  '\uffff' < '😀' && 'a' < 'b' && b'a' < b'b' && false < true
  int($digits) == 42 && int('+7') == 7 && int('-007') == -7 && int(-2.9) == -2 && int(3u) == 3 && uint(2.9) == 2u
  double('1e3') == 1000.0 && double('.5') == $ratio && double('-Inf') < 0.0 && bool('T') && !bool('0')
  string(1000000.0) == '1e+06' && string(0.00001) == '1e-05' && string(100000.5) == '100000.5' && string(-0.0) == '-0'
  string(timestamp($time)) == $time && string(duration($span)) == '5400s' && string(duration('1ns')) == '0.000000001s'
  timestamp($time) > timestamp('2027-03-27T23:30:00.123456788Z') && int(timestamp('1969-12-31T23:59:59.5Z')) == -1
  timestamp($time).getHours() == 23 && timestamp($time).getHours('Europe/Berlin') == 0 && timestamp($time).getMinutes('+05:30') == 0
  timestamp($time).getDayOfYear() == 85 && timestamp($time).getDayOfWeek() == 6 && timestamp($time).getMilliseconds() == 123
  timestamp($time) + duration($span) - timestamp($time) == duration('90m') && timestamp(0) == timestamp('1970-01-01T00:00:00Z')
  duration('-1.5h').getMinutes() == -90 && duration('0') == duration('0s') && duration('1μs') > duration('999ns')
  $minus / 2 == -3 && $minus % 2 == -1 && -9223372036854775808 < 0 && 1.0 / 0.0 > $huge
  $size == 3.0 && $size == 3u && $size > 2.5 && 1 < 1.5 && $size != '3' && $nothing == null && $size != null
  $numbers == [3.0, 1.0, 2.0] && $pair == {'b': 2, 'a': 1} && 2.5 in $mixed && null in $mixed && 'a' in $pair
  dyn(9007199254740993) == 9007199254740992.0 && double('NaN') != double('NaN')
  type($size) == int && type($ratio) == double && type($pair) == map && type($nothing) == null_type && type(int) == type
  type(timestamp($time)) == google.protobuf.Timestamp
  ($absent || true) && (true || $absent) && !($absent && false) && ($word || true)
  $mixed.exists(x, x > 2) && !$mixed.all(x, x > 2) && $numbers.exists_one(x, x > 2)
  $numbers.map(x, x > 1, x * 2) == [6, 4] && $numbers.filter(x, $numbers.exists(x, x == 1) && x < 3) == [1, 2]
  $pair.all(k, $pair[k] > 0) && 'b' in $pair.map(k, k) && $pair.filter(k, k == 'a') == ['a'] && size($pair.map(k, k)) == 2
  object.?status.phase.orValue('') == '' && $numbers[?5].orValue(0) == 0 && $?word.?a.orValue(1) == 1
  $?absent.or($?size).value() == 3 && $?nothing.orValue(1) == null && $?size.orValue($absent) == 3
  $?size.optMap(x, x + 1) == optional.of(4) && $?pair.optFlatMap(p, p.?c) == optional.none()
  'shop' in [object.metadata.?labels[?'team'].orValue(''), 'a'] && object.spec[?'containers'].orValue([]).all(c, has(c.name))
  object.?spec.?size.orValue('') == 3 && object.spec[?'size'].orValue(0) > 2.5 && object.spec[?'pair'].orValue({}).a == 1
  object.spec[?'absent'].or(object.spec[?'size']).orValue(0) == 3 && object.spec[?'pair'].a.orValue(0) == 1
  !optional.ofNonZeroValue($empty).hasValue() && optional.ofNonZeroValue($size).hasValue()
  $numbers.sum() == 6 && $numbers.min() == 1 && $words.max() == 'b' && !$numbers.isSorted() && $numbers.indexOf(2) == 2
  sets.contains($numbers, [1, 2]) && sets.intersects($words, ['a']) && sets.equivalent($pair.map(k, k), $words)
  $on == (1 < 2) && 1 < 2 == $on && ($on ? ($off ? 1 : 2) : 3) == 2 && $size in [dyn('a'), $size]
  bytes('task') == b'task' && B"SK" == b'\x53\x4b' && b'''ks''' == bytes('ks') && string(b'Kiosk') == 'Kiosk'
  '\u212a'.matches('(?i)k') && '\u017f'.matches('(?i)S') && !'sk'.matches('[^[:ascii:]]') && !'\u212a'.matches('^\\w$')
  '\u212a'.lowerAscii() == '\u212a' && '\u017f'.upperAscii() == '\u017f' && r'\\s' == '\\\\s' && R"\k" == '\\k'
  r'\d' == '\\d' && '''a'b''' == "a'b" && '\x41\101\u0041' == 'AAA' && 0x1F == 31 // (
`.map((source) => source.replaceAll('$?', 'object.spec.?'));

/** An error or a refusal, here and in Kubernetes. */
export const failing = rows`
  timestamp($note) < timestamp('2030-01-01T00:00:00Z')
  timestamp('keep until ticket 12') < timestamp('2030-01-01T00:00:00Z') || true
  timestamp('2027-02-30T00:00:00' + 'Z') > timestamp(0)
  timestamp('2027-01-01 00:00:00' + 'Z') > timestamp(0)
  timestamp('2027-01-01T00:00:00.' + '000') > timestamp(0)
  timestamp('9999-12-31T23:59:59Z') + duration('1s') > timestamp(0)
  timestamp('9999-01-01T00:00:00Z') - timestamp(0) > duration('0s')
  timestamp($time).getHours('europe/berlin') == 0
  timestamp($time).getHours('PST') == 0
  duration('7' + 'd') > duration('0s')
  duration('h' + '') == duration('0s')
  duration('3000000' + 'h') > duration('0s')
  int($empty) == 0
  int('') == 0 || true
  matches('+1', '1')
  $on ? has(object.?spec.size) : false
  int(dyn([1])) == 0 || true
  $pair[b'a'] == 0 || true
  int('0b1' + '1') == 3
  int(' ' + $digits) == 42
  int($huge) > 0
  uint($empty) == 0u
  uint(-$ratio) == 0u
  double('0x1' + '0') == 16.0
  double('1e' + '999') > 0.0
  string(b'\xff' + b'') != ''
  9223372036854775807 + $size > 0
  9223372036854775808 > 0
  -(-9223372036854775808) > 0
  -9223372036854775808 / -1 > 0
  -9223372036854775808 % -1 == 0
  $size / $zero == 0
  $size + $ratio > 0.0
  double('NaN') < 1.0
  $word < 1
  $wide.charAt(6) == ''
  $wide.substring(0, 6) != ''
  $mixed.join() != ''
  $numbers[3] == 0
  $absent == null
  has($absent.a)
  $mixed.exists_one(x, x > 2)
  $none.max() == 0
  [].sum() != true
  $mixed[?5].orValue(0u) == 0.1
  object.?spec[?'size'].orValue('') != 3
  $size in [1, 'a', 3]
  $size in [1, $size]
  cel.bind(x, 1, x == 1)
  bytes($word).hex() != ''
  bytes('{}').json() == {}
  true == 1 < 2
  (true ? true ? 1 : 2 : 3) == 1
  size($word,) == 6
  0X1F == 31
  r'a\'b' != ''
`;

/** Kubernetes gives an answer, and we do not. docs/reference/expressions.md sums them up. */
export const beyondUs = rows`
  quantity('1Gi').isGreaterThan(quantity('1Mi'))
  url('https://example.com').getHost() != ''
  ip('10.0.0.1').family() == 4
  '%.1f'.format([$ratio]) != ''
  $word.matches($word)
  [?object.?status].size() == 0
  .5 == $ratio
  $rounded > 0
  $pair.map(k, k)[0] == 'a'
  $pair.map(k, k).join() == 'ab'
  $pair.map(k, k) == ['a', 'b']
  {'a': 1, 'a': 2}.size() == 1
  $numbers[dyn(1.0)] == 1
  !($size in $pair)
  [dyn(1), dyn(2.5)].max() == 2.5
  double('0x1p' + '4') == 16.0
  timestamp('2027-01-01T00:00:00,5' + 'Z') > timestamp(0)
  timestamp('1960-01-01T00:00:00Z').getHours('Europe/Berlin') == 1
  $on == 'a' in [true]
  ($on ? has(object.?spec.size) : false) == true
  b'é' == bytes('é')
  B'ſ' == bytes('ſ')
`;
