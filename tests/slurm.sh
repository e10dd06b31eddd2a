#!/usr/bin/env bash
# A real one-node Slurm that listens on loopback only, for tests. It needs root, and Debian's slurmctld, slurmd,
# slurm-client and munge. Its config, key, state and logs all stay in DIR, whose path must be short enough for a socket.
#
#   tests/slurm.sh start DIR && export SLURM_CONF=DIR/slurm.conf
#   tests/slurm.sh stop DIR
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "Usage: $0 start|stop DIR" >&2; exit 2; }
mkdir -p "$2"
cd "$2"
export SLURM_CONF=$PWD/slurm.conf PATH=$PATH:/usr/sbin

within() { # SECONDS COMMAND...
  local end=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < end)) || return 1
    sleep 0.2
  done
}
is_idle() { [[ $(timeout 5 sinfo --noheader --partition=main --format=%t 2>/dev/null) == idle ]]; }
is_empty() { [[ -z $(timeout 5 squeue --noheader 2>/dev/null) ]]; }
# By its working folder, so that a process that has since been given the same id is never taken for ours.
is_gone() { [[ $(readlink "/proc/$1/cwd" 2>/dev/null) != "$(pwd -P)"* ]]; }

launch() {
  "$@" >"$1.log" 2>&1 </dev/null &
  echo $! >"$1.started"
}

stop() {
  if [[ -f slurmctld.started ]]; then
    timeout 10 scancel --user=root 2>/dev/null || true
    within 20 is_empty || true
  fi
  for daemon in slurmd slurmctld munged; do
    [[ -f $daemon.started ]] || continue
    pid=$(<"$daemon.started")
    is_gone "$pid" || kill "$pid"
    within 10 is_gone "$pid" || kill -KILL "$pid"
    rm "$daemon.started"
  done
}

start() {
  [[ ! -f munged.started ]] || { echo "$PWD holds a started Slurm. Stop it first." >&2; exit 1; }
  host=$(hostname -s)
  # Slurm's programs listen on whatever the host's name stands for.
  if ! grep -Eq "^127\.[0-9.]+\s(.*\s)?$host(\s|$)" /etc/hosts; then
    echo "/etc/hosts does not give $host a loopback address." >&2
    exit 3
  fi
  read -r controller_port node_port < <(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
  mkdir -p state spool
  cat >slurm.conf <<END
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
END
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  trap stop EXIT
  launch munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
    --pid-file="$PWD/munged.pid" --seed-file="$PWD/munge.seed"
  within 10 test -S munge.socket
  launch slurmctld -D -c
  launch slurmd -D -N "$host"
  within 60 is_idle || { tail -n 20 ./*.log >&2; exit 1; }
  trap - EXIT
}

"$1"
