import { readFileSync } from "node:fs";

/** Samples a process's RssAnon, which leaves out mapped files. The returned function stops, and gives the peak in MB. */
export function watchMemory(pid) {
  let peak = 0;
  const timer = setInterval(() => {
    try {
      const kilobytes = /RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0;
      peak = Math.max(peak, (kilobytes * 1024) / 1e6);
    } catch {
      // The process has just ended.
    }
  }, 20);
  return () => {
    clearInterval(timer);
    return Math.round(peak);
  };
}

/** User and system time so far. The kernel counts it in hundredths of a second. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

export const residentMegabytes = (pid, field = "VmRSS") =>
  Math.round((RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] * 1024) / 1e6);
