import { lackForNode } from './requirements.ts';

console.log((await lackForNode()) ?? '');
