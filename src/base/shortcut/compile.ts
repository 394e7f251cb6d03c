// Turns everyday JSONata into closures. The library awaits several promises for each node of an expression, which
// doubles the cost of a poll. It stays the authority: whatever is unusual, and every error, is left to it.
import { isObject, type JsonObject } from "../json.ts";
import { LinearRegExp } from "../linear-regexp.ts";
import { FUNCTIONS, OPERATORS } from "./functions.ts";
import { DECLINED, decline, isSequence, isTrue, MAX_SEQUENCE, membersOf, sequence } from "./values.ts";

/** `startedAt` is when the evaluation began, by `performance.now()`. It may throw DECLINED. */
export type Shortcut = (context: unknown, startedAt: number) => unknown;

/** A node of the library's syntax tree. Which parts it has depends on its type. */
interface Node {
  type: string;
  value: unknown;
  lhs: Node;
  rhs: Node;
  steps: Node[];
  expressions: Node[];
  procedure: Node;
  arguments: Node[];
  condition: Node;
  then: Node;
  else?: Node;
  predicate?: Stage[];
  stages?: Stage[];
}

interface Stage {
  type: string;
  expr: Node;
}

/** Any other part changes what a node means, as those for grouping, `[]`, `#` and `@` do. */
const KNOWN_PARTS = new Set(
  "type value position name lhs rhs steps expressions procedure arguments condition then else predicate stages".split(
    " ",
  ),
);

/** The library maps over a list wherever it meets one. */
const single = (value: unknown) => (Array.isArray(value) ? decline() : value);

function field(name: string): Shortcut {
  return (context) => {
    const holder = single(context);
    return isObject(holder) && Object.hasOwn(holder, name) ? holder[name] : undefined;
  };
}

function follow(step: Shortcut, contexts: unknown[], isLast: boolean, startedAt: number): unknown {
  const results = contexts.map((context) => step(context, startedAt)).filter((result) => result !== undefined);
  const [only] = results;
  if (isLast && results.length === 1 && Array.isArray(only) && !isSequence(only)) return only;
  const members = results.flat();
  if (members.length > MAX_SEQUENCE) decline();
  return isLast ? sequence(members) : members;
}

function path(nodes: Node[]): Shortcut {
  const steps = nodes.map(compile);
  return (context, startedAt) => {
    let value = single(context);
    for (let at = 0; at < steps.length; at++) {
      const step = steps[at] as Shortcut;
      value = Array.isArray(value) ? follow(step, value, at === steps.length - 1, startedAt) : step(value, startedAt);
      if (value === undefined) break;
    }
    return value;
  };
}

function narrowed(source: Shortcut, { type, expr }: Stage): Shortcut {
  if (type !== "filter") decline();
  const condition = compile(expr);
  if (expr.type === "number") {
    const index = Math.floor(expr.value as number);
    return (context, startedAt) => single(membersOf(source(context, startedAt)).at(index));
  }
  return (context, startedAt) => {
    const value = source(context, startedAt);
    const kept = (Array.isArray(value) ? value : [value]).filter((member) => {
      const verdict = single(condition(single(member), startedAt));
      // A number would select by position.
      if (typeof verdict === "number") decline();
      return isTrue(verdict) && (member !== undefined || decline());
    });
    return sequence(kept);
  };
}

function binary({ value, lhs, rhs }: Node): Shortcut {
  const [left, right] = [compile(lhs), compile(rhs)];
  if (value === "and") return (context, at) => isTrue(left(context, at)) && isTrue(right(context, at));
  if (value === "or") return (context, at) => isTrue(left(context, at)) || isTrue(right(context, at));
  const operator = OPERATORS.get(value as string) ?? decline();
  return (context, at) => operator(left(context, at), right(context, at));
}

function list(nodes: Node[]): Shortcut {
  if (nodes.some(({ value }) => value === "[")) decline();
  const members = nodes.map(compile);
  return (context, startedAt) => {
    const all: unknown[] = [];
    for (const member of members) for (const value of membersOf(member(context, startedAt))) all.push(value);
    return all.length > MAX_SEQUENCE ? decline() : all;
  };
}

function object(pairs: [Node, Node][]): Shortcut {
  const fields = pairs.map(([key, value]) => ({ name: plain(key, "string") as string, value: compile(value) }));
  const names = new Set(fields.map(({ name }) => name).filter((name) => !/^(__proto__|_jsonata_)/.test(name)));
  if (names.size < fields.length) decline();
  return (context, startedAt) => {
    single(context);
    const built: JsonObject = {};
    for (const { name, value } of fields) {
      const member = value(context, startedAt);
      if (member !== undefined) built[name] = member;
    }
    return built;
  };
}

/** The value of a node that is of this type and nothing more. */
const plain = (node: Node, type: string) =>
  node.type === type && Object.keys(node).every((part) => /^(type|value|position)$/.test(part))
    ? node.value
    : decline();

function call(procedure: Node, nodes: Node[]): Shortcut {
  const name = plain(procedure, "variable") as string;
  const builtin = FUNCTIONS.get(name);
  if (builtin?.length !== nodes.length) decline();
  const [first = decline(), second, third] = nodes.map((node, place): Shortcut => {
    if (node.type !== "regex" || place !== 1) return compile(node);
    const pattern = plain(node, "regex") as RegExp;
    return (_context, startedAt) => new LinearRegExp(pattern, startedAt);
  });
  return (context, at) => builtin(first(context, at), second?.(context, at), third?.(context, at));
}

function condition(node: Node): Shortcut {
  const [test, ifTrue, ifFalse] = [compile(node.condition), compile(node.then), node.else && compile(node.else)];
  return (context, at) => (isTrue(test(context, at)) ? ifTrue : ifFalse)?.(context, at);
}

function bare(node: Node): Shortcut {
  const { type, value } = node;
  if (type === "string" || type === "number" || type === "value") return () => value;
  if (type === "variable" && value === "") return single;
  if (type === "name") return field(value as string);
  if (type === "path") return path(node.steps);
  if (type === "binary") return binary(node);
  if (type === "unary" && value === "[") return list(node.expressions);
  if (type === "unary" && value === "{") return object(node.lhs as unknown as [Node, Node][]);
  if (type === "function") return call(node.procedure, node.arguments);
  if (type === "condition") return condition(node);
  if (type === "block" && node.expressions.length === 1) return compile(node.expressions[0] as Node);
  return decline();
}

function compile(node: Node): Shortcut {
  if (!Object.keys(node).every((part) => KNOWN_PARTS.has(part))) decline();
  return [...(node.predicate ?? []), ...(node.stages ?? [])].reduce(narrowed, bare(node));
}

/** Undefined for an expression that only the library can evaluate. */
export function shortcutFor(tree: unknown): Shortcut | undefined {
  try {
    return compile(tree as Node);
  } catch (error) {
    if (error !== DECLINED) throw error;
    return undefined;
  }
}
