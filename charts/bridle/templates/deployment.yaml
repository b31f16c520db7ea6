{{- $postgres := .Values.store.postgres }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres.secretName) }}
{{- fail "replicas: SQLite serves one replica; set store.postgres.secretName to run more" }}
{{- end }}
{{- /* --reuse-values from an earlier release leaves these out. */}}
{{- $defaults := .Values.podDefaults | default dict }}
{{- $proxy := .Values.proxy | default dict }}
{{- $trust := .Values.trust | default dict }}
{{- $roots := dig "configMap" "name" "" $trust }}
{{- if and $roots $trust.caBundle }}
{{- fail "trust: set only one of caBundle and configMap.name" }}
{{- end }}
{{- $annotations := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" }}
{{- range list "traffic.sidecar.istio.io/excludeInboundPorts" "config.linkerd.io/skip-inbound-ports" "traffic.kuma.io/exclude-inbound-ports" }}
{{- $_ := set $annotations . "9443" }}
{{- end }}
{{- with $trust.caBundle }}
{{- $_ := set $annotations "checksum/ca-bundle" (sha256sum .) }}
{{- end }}
{{- $security := .Values.podSecurityContext }}
{{- if and (.Capabilities.APIVersions.Has "security.openshift.io/v1") (eq (int $security.runAsUser) 65532) }}
{{- $security = omit $security "runAsUser" "runAsGroup" "fsGroup" }}
{{- end }}
{{- /* A manager on SQLite holds no lease, so it must be gone before one on PostgreSQL starts. */}}
{{- $leavesSQLite := false }}
{{- range lookup "apps/v1" "Deployment" .Release.Namespace "bridle-manager" | dig "spec" "template" "spec" "volumes" list }}
{{- $leavesSQLite = or $leavesSQLite (eq .name "store") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bridle-manager
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "bridle.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if and $postgres.secretName (not $leavesSQLite) }}
    type: RollingUpdate
    # Stated, since server-side apply can't remove defaulted fields on a change to Recreate.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "bridle.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "bridle.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      # Cluster Autoscaler would otherwise keep the node for the sake of an emptyDir. The API server is in no
      # mesh, so strict mTLS on port 9443 would cut it off from the state API, and no namespace could be deleted.
      annotations: {{ merge (dict) .Values.podAnnotations $annotations | toJson }}
    spec:
      serviceAccountName: bridle-manager
      securityContext: {{- toYaml $security | nindent 8 }}
      {{- range $field := list "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field | default (get $defaults $field) }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with concat (.Values.images.pullSecrets | default list) ($defaults.imagePullSecrets | default list) | uniq }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- if $postgres.secretName }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          # If the pods that an update replaces were counted, both new ones could land on one node.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "bridle.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "bridle.image" (list . "manager") | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args:
            - --runner-image={{ include "bridle.image" (list . "runner") }}
            - --sandbox-image={{ include "bridle.image" (list . "sandbox") }}
            - --image-pull-policy={{ .Values.images.pullPolicy }}
            - --gateway-url=https://bridle.{{ .Release.Namespace }}.svc:8443
            - --log-level={{ .Values.telemetry.logLevel }}
            {{- if $postgres.secretName }}
            # Also with one replica: a rolling update briefly runs two.
            - --leader-elect
            {{- else }}
            - --store-path=/data/bridle.db
            {{- end }}
            {{- if not .Values.stateAPI.enabled }}
            - --state-api-bind-address=0
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.telemetry.otlpEndpoint }}
            - {{ print "--otlp-endpoint=" . | quote }}
            {{- end }}
            {{- if values $defaults | compact }}
            - {{ print "--pod-defaults=" (toJson $defaults) | quote }}
            {{- end }}
            {{- if or $roots $trust.caBundle }}
            - --ca-bundle-file=/bridle/roots/ca.crt
            {{- end }}
            {{- range $flag, $value := dict "http-proxy" $proxy.httpProxy "https-proxy" $proxy.httpsProxy "no-proxy" $proxy.noProxy }}
            {{- with $value }}
            - {{ print "--" $flag "=" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- if not (contains `"name":"GOMEMLIMIT"` (toJson .Values.extraEnv)) }}
            # Without it the heap may double past the limit before it is collected.
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- end }}
            {{- if $postgres.secretName }}
            - name: BRIDLE_POSTGRES_URL
              valueFrom: {secretKeyRef: {name: {{ quote $postgres.secretName }}, key: {{ quote $postgres.secretKey }}}}
            {{- end }}
            {{- if or $roots $trust.caBundle }}
            - {name: SSL_CERT_DIR, value: /bridle/roots}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: gateway, containerPort: 8443}
            - {name: state-api, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          # Ten minutes, for a migration of a large store.
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 600}
          livenessProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 5}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if or $roots $trust.caBundle }}
            - {name: roots, mountPath: /bridle/roots, readOnly: true}
            {{- end }}
            {{- if not $postgres.secretName }}
            - {name: store, mountPath: /data}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $roots }}
        - {name: roots, configMap: {name: {{ quote $roots }}, items: [{key: {{ $trust.configMap.key | default "ca.crt" | quote }}, path: ca.crt}]}}
        {{- else if $trust.caBundle }}
        - {name: roots, configMap: {name: bridle-ca-bundle}}
        {{- end }}
        {{- if not $postgres.secretName }}
        - name: store
          persistentVolumeClaim: {claimName: {{ .Values.store.sqlite.existingClaim | default "bridle-store" | quote }}}
        {{- end }}
