import fc from 'fast-check';

const words = (text) =>
  text.raw[0]
    .trim()
    .replaceAll('$', 'object.spec.')
    .split(/\s*;\s*/);

/** For each type, its plain values and the forms that give it. `<type>` stands for an expression of that type. */
const GRAMMAR = {
  bool: {
    values: words`true; false; $on; $off; has($nothing); has($absent); has($?pair.a)`,
    forms: words`
      (<bool> && <bool>); (<bool> || <bool>); !<bool>; (<bool> ? <bool> : <bool>); bool(<string>); (<any> == <any>);
      (<int> < <int>); (<int> >= <double>); (<uint> <= <int>); (<double> > <uint>); (<double> == <double>);
      (<string> < <string>); (<bytes> >= <bytes>); (<time> < <time>); (<span> <= <span>); (<dyn> != <any>); (<dyn> < <any>);
      (<any> in <list>); (<any> in <map>); (<list> == <list>); (<map> == <map>); (<optional> == <optional>);
      has(<map>.a); has(<dyn>.a); has(<optional>.a); <optional>.hasValue(); (type(<any>) == type(<any>));
      <string>.contains(<string>); <string>.startsWith(<string>); <string>.endsWith(<string>); matches(<string>, <pattern>);
      <list>.all(x, x < <any>); <list>.exists(x, x == <any>); <list>.exists_one(x, x > <int>); <map>.exists(k, k == <string>);
      <list>.isSorted(); sets.contains(<list>, <list>); sets.intersects(<list>, <list>); sets.equivalent(<list>, <list>)`,
  },
  int: {
    values: words`0; 1; 2; 3; 5; -1; $size; $zero; $minus; 9223372036854775807; -9223372036854775808; 9007199254740993`,
    forms: words`
      (<int> + <int>); (<int> - <int>); (<int> * <int>); (<int> / <int>); (<int> % <int>); -(<int>); int(<any>);
      int(<string>); int(<double>); size(<string>); size(<any>); <list>.size(); <string>.indexOf(<string>);
      <string>.indexOf(<string>, <int>); <string>.lastIndexOf(<string>); <string>.lastIndexOf(<string>, <int>);
      <list>.indexOf(<any>); <list>.lastIndexOf(<any>); <time>.<part>(); <time>.<part>(<zone>); <span>.<part>()`,
  },
  uint: {
    values: words`0u; 1u; 3u; 18446744073709551615u; 9223372036854775808u`,
    forms: words`(<uint> + <uint>); (<uint> - <uint>); (<uint> * <uint>); (<uint> / <uint>); (<uint> % <uint>); uint(<any>)`,
  },
  double: {
    values: words`0.0; -0.0; 1.0; 3.0; -2.5; 0.1; 1e6; 1e-7; 1e308; 9223372036854775808.0; $ratio; $huge; double('NaN')`,
    forms: words`(<double> + <double>); (<double> * <double>); (<double> / <double>); -(<double>); double(<any>); double(<string>)`,
  },
  string: {
    values: words`
      ''; 'a'; 'b'; ','; '😀'; 'é'; '1'; '-1'; '+1'; '1.5'; '1e3'; '0x10'; '1_0'; ' 1'; 'true'; 'inf'; '\uffff'; 'h';
      $empty; $word; $wide; $padded; $digits; $csv; $note; $time; $span`,
    forms: words`
      (<string> + <string>); string(<any>); string(<double>); string(<time>); string(<span>); <string>.charAt(<int>);
      <string>.substring(<int>); <string>.substring(<int>, <int>); <string>.trim(); <string>.lowerAscii();
      <string>.upperAscii(); <string>.replace(<string>, <string>); <string>.replace(<string>, <string>, <int>);
      <list>.join(); <list>.join(<string>); strings.quote(<string>); <string>.find(<pattern>); '%s:%d'.format([<any>, <int>])`,
  },
  bytes: { values: words`b''; b'a'; b'\xff'; b'\303\251'`, forms: words`bytes(<string>); (<bytes> + <bytes>)` },
  time: {
    values: words`
      timestamp($time); timestamp('0001-01-01T00:00:00Z'); timestamp('9999-12-31T23:59:59.999999999Z');
      timestamp('1969-12-31T23:59:59.5-03:30'); timestamp('2028-02-29T12:00:00Z'); timestamp('2027-10-31T01:00:00Z')`,
    forms: words`timestamp(<string>); timestamp(<int>); (<time> + <span>); (<span> + <time>); (<time> - <span>)`,
  },
  span: {
    values: words`duration($span); duration('0'); duration('-1.5s'); duration('1ns'); duration('2562047h'); duration('.1h3.33us')`,
    forms: words`duration(<string>); duration(<string> + 's'); duration(<any>); (<span> + <span>); (<span> - <span>); (<time> - <time>)`,
  },
  list: {
    values: words`[]; [1, 2]; ['a']; [1.0]; [3u]; $none; $numbers; $words; $mixed; $containers`,
    forms: words`
      [<any>]; [<any>, <any>]; [<int>, <int>]; [<dyn>, <dyn>]; (<list> + <list>); <list>.filter(x, x != <any>);
      <list>.map(x, <any>); <list>.map(x, <bool>, x); <map>.map(k, k); <string>.split(<string>);
      <string>.split(<string>, <int>); <string>.findAll(<pattern>); <string>.findAll(<pattern>, <int>)`,
  },
  map: {
    values: words`{}; {'a': 1}; {1: 'a'}; {true: 1u}; $pair; $blank; $containers[0]`,
    forms: words`{<key>: <any>}; {'a': <any>}; {<key>: <int>, <key>: <int>}; (<bool> ? <map> : <map>)`,
  },
  optional: {
    values: words`optional.none(); $?size; $?absent; $?nothing; $?pair`,
    forms: words`
      optional.of(<any>); optional.ofNonZeroValue(<any>); <map>.?a; <dyn>.?a; <optional>.a; <list>[?<int>]; <dyn>[?<any>];
      <optional>[<any>]; <optional>.or(<optional>); <optional>.optMap(x, <any>); <optional>.optFlatMap(x, x.?a);
      (<bool> ? <optional> : <optional>)`,
  },
  dyn: {
    values: words`$nothing; $absent; $size; $ratio; $word; $on; $numbers; $pair; dyn(null)`,
    forms: words`
      dyn(<any>); <list>[<int>]; <map>[<any>]; <map>.a; <dyn>[<any>]; (<dyn> + <any>); (<any> - <dyn>); <optional>.value();
      <optional>.orValue(<any>); (<bool> ? <any> : <dyn>); <list>.min(); <list>.max(); <list>.sum()`,
  },
};

const TOKENS = {
  // Not bytes: the API server drops the request that has it compile such a key.
  key: words`'a'; 'b'; ''; 1; 1u; 3; 1.0; true; null; $word; $size; $nothing; dyn('a')`,
  pattern: words`''; 'a'; '^.'; '[a-z]*'; '\\d+'; '(?i)S|ß'; '\\b'; '\\pL'; '.\\z'; '[^,]+?'`,
  zone: words`'UTC'; 'Europe/Berlin'; 'America/St_Johns'; 'Asia/Kolkata'; '+05:30'; '-08:00'; '-00:30'; 'Mars/Olympus'`,
  part: words`getFullYear; getMonth; getDayOfYear; getDayOfMonth; getDate; getDayOfWeek; getHours; getMinutes; getSeconds; getMilliseconds`,
};

const TYPES = Object.keys(GRAMMAR);

/** So that a wrong value shows, whatever its type, each is compared with others or looked at closely. */
const QUESTIONS = words`
  <bool>; <bool>; <bool>; <int> % 2 == 0; <int> > 1; <uint> % 2u == 0u; size(string(<double>)) % 2 == 0;
  size(<string>) % 2 == 0; <string> < 'b'; size(<list>) % 2 == 0; size(string(<time>)) % 2 == 0; int(<span>) % 7 < 3;
  <optional>.hasValue(); <dyn> == <any>; type(<dyn>) == int`;

/** The same expressions for the same seed. About one operand in twenty has the wrong type. */
export function generateExpressions(seed, count) {
  const choices = fc.sample(fc.noBias(fc.nat(2 ** 20)), { seed, numRuns: count * 40 });
  let used = 0;
  const pick = (options) => options[choices[used++ % choices.length] % options.length];
  const oneIn = (odds) => pick(Array.from({ length: odds }, (_, index) => index === 0));

  function expand(form, depth) {
    return form.replaceAll(/<([a-z]+)>/g, (_, name) => {
      if (TOKENS[name]) return pick(TOKENS[name]);
      const { values, forms } = GRAMMAR[name === 'any' || oneIn(20) ? pick(TYPES) : name];
      return depth > 0 && (depth === 3 || oneIn(3)) ? expand(pick(forms), depth - 1) : pick(values);
    });
  }
  return Array.from({ length: count }, () => expand(pick(QUESTIONS), 3));
}
