#!/usr/bin/env bash
# The first process of the node whose number is its argument. It ends, and the
# node with it, as soon as any of its programs does.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=hack/cluster/layout.sh
source layout.sh
# shellcheck source=hack/cluster/isolate.sh
source isolate.sh
use_node "$1"
export PATH=$STATE/bin:$PATH
export KUBECACHEDIR=$STATE/kubectl-cache
CSI_SOCKET=$NODE_DIR/csi.sock

programs=()
start() {
  "$@" >"$NODE_DIR/logs/$1.log" 2>&1 &
  programs[$!]=$1
}

# start_restartable kills the program and starts it anew for each line written to $STATE/restart-PROGRAM.
start_restartable() {
  local program ended
  mkfifo "$STATE/restart-$1"
  while true; do
    "$@" &
    program=$!
    read -r <"$STATE/restart-$1" &
    wait -n -p ended "$program" $! || true
    [[ $ended != "$program" ]] || exit 1
    kill -KILL "$program"
    wait "$program" || true
  done >"$NODE_DIR/logs/$1.log" 2>&1 &
  programs[$!]=$1
}

await() {
  local deadline=$((SECONDS + 180)) output
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || { echo "gave up waiting for $*: $output" && exit 1; }
    sleep 0.2
  done
}

start_control_plane() {
  start etcd --data-dir="$STATE/etcd"
  start_restartable kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$NODE_IP" \
    --service-cluster-ip-range="$SERVICE_CIDR" --allow-privileged \
    --tls-cert-file="$PKI/apiserver.crt" --tls-private-key-file="$PKI/apiserver.key" --client-ca-file="$PKI/ca.crt" \
    --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file="$PKI/service-accounts.key" --service-account-signing-key-file="$PKI/service-accounts.key" \
    --kubelet-preferred-address-types=InternalIP --kubelet-certificate-authority="$PKI/ca.crt" \
    --kubelet-client-certificate="$PKI/admin.crt" --kubelet-client-key="$PKI/admin.key" \
    --proxy-client-cert-file="$PKI/front-proxy.crt" --proxy-client-key-file="$PKI/front-proxy.key" \
    --requestheader-client-ca-file="$PKI/front-proxy-ca.crt" --requestheader-allowed-names=front-proxy \
    --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
    --requestheader-extra-headers-prefix=X-Remote-Extra-
  await kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file="$PKI/service-accounts.key" --root-ca-file="$PKI/ca.crt" \
    --flex-volume-plugin-dir="$STATE/flex-volumes"
  start kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  start coredns -conf "$STATE/Corefile"
}

start_node() {
  await ctr --address "$NODE_DIR/containerd.sock" --namespace k8s.io images import "$STATE/images/pause.tar"
  start kubelet --config="$NODE_DIR/kubelet.yaml" --kubeconfig="$PKI/$NODE_NAME.kubeconfig" \
    --hostname-override="$NODE_NAME" --node-ip="$NODE_IP" --volume-plugin-dir="$STATE/flex-volumes"
  start kube-proxy --kubeconfig="$KUBECONFIG" --hostname-override="$NODE_NAME" --proxy-mode=nftables \
    --conntrack-max-per-core=0 --oom-score-adj=0
  start csidriver --node="$NODE_NAME" --data-dir="$STATE/volumes" --socket="$CSI_SOCKET" \
    --registration-dir=/var/lib/kubelet/plugins_registry
}

start_storage() {
  kubectl create --filename "$STATE/crds"
  kubectl wait --for=condition=Established --timeout=3m --filename "$STATE/crds"
  await kubectl apply --filename objects.yaml
  if command -v runsc && command -v containerd-shim-runsc-v1; then
    echo '{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gvisor"}, "handler": "runsc"}' | kubectl apply --filename -
  fi
  await test -S "$CSI_SOCKET"
  local client=(--kubeconfig="$KUBECONFIG" --kube-api-qps=50 --kube-api-burst=100 --retry-interval-max=5s)
  start csi-provisioner "${client[@]}" --csi-address="$CSI_SOCKET" --timeout=2m
  # It can miss the deletion of a snapshot that it is still creating, until its next resync.
  start csi-snapshotter "${client[@]}" --csi-address="$CSI_SOCKET" --timeout=2m --resync-period=15s
  start snapshot-controller "${client[@]}"
}

set_up_network
set_up_mounts
set_up_cgroup
start containerd --config="$NODE_DIR/containerd.toml"
if ((NODE == 1)); then
  start_control_plane
  start_node
  start_storage
else
  join_network
  start_node
fi
await kubectl wait --for=condition=Ready --timeout=10s "node/$NODE_NAME"
await kubectl wait --for='jsonpath={.spec.drivers[0].name}' --timeout=10s "csinode/$NODE_NAME"
await kubectl get serviceaccount default
touch "$NODE_DIR/ready"

wait -n -p ended || true
rm "$NODE_DIR/ready"
echo "${programs[${ended:?}]} has ended, and the node ends with it"
exit 1
