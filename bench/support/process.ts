import { readFileSync } from "node:fs";

export const residentMegabytes = (pid, field = "VmRSS") =>
  Math.round((RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] * 1024) / 1e6);

/** Samples a process's memory. RssAnon leaves out mapped files. The returned function stops, and gives the peak in MB. */
export function watchMemory(pid, field = "RssAnon") {
  let peak = 0;
  const timer = setInterval(() => {
    try {
      peak = Math.max(peak, residentMegabytes(pid, field));
    } catch {
      // The process has just ended.
    }
  }, 10);
  return () => {
    clearInterval(timer);
    return peak;
  };
}

/** User and system time so far. The kernel counts it in hundredths of a second. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}
