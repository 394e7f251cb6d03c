// The sd_notify protocol. It needs a Unix datagram socket, which only the C library offers here.
import { printable } from "../base/text.ts";
import { redact } from "./secrets.ts";

const AF_UNIX = 1;
const SOCK_DGRAM = 2;
const SOCK_CLOEXEC = 0o2000000;
const MSG_DONTWAIT = 0x40;

export type Notify = (fields: Record<string, string | number>) => void;

/** Does nothing unless a service manager listens. */
export async function connectToSystemd(socket = process.env.NOTIFY_SOCKET): Promise<Notify> {
  if (!socket || process.platform !== "linux") return () => {};
  const { dlopen } = await import("bun:ffi");
  const { symbols: libc } = dlopen("libc.so.6", {
    socket: { args: ["i32", "i32", "i32"], returns: "i32" },
    sendto: { args: ["i32", "ptr", "u64", "i32", "ptr", "u32"], returns: "i64" },
  });
  const descriptor = libc.socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  // A name in the abstract namespace is written with "@" for its leading zero byte.
  const address = Buffer.concat([
    Buffer.from(new Uint16Array([AF_UNIX]).buffer),
    Buffer.from(socket.replace(/^@/, "\0")),
  ]);
  return (fields) => {
    const lines = Object.entries(fields).map(
      ([name, value]) => `${name}=${name === "STATUS" ? printable(redact(String(value))) : value}\n`,
    );
    const message = Buffer.from(lines.join(""));
    libc.sendto(descriptor, message, message.length, MSG_DONTWAIT, address, address.length);
  };
}

/** How often the service manager wants to hear from this process, in milliseconds. */
export function watchdogPeriod(): number | undefined {
  const { WATCHDOG_USEC, WATCHDOG_PID = String(process.pid) } = process.env;
  return Number(WATCHDOG_PID) === process.pid ? Number(WATCHDOG_USEC) / 1000 / 3 || undefined : undefined;
}
