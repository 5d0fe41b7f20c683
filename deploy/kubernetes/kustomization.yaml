# Set the image and the broker's address, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

images:
  - name: vffm
    newName: registry.example.com/vffm
    newTag: 0.3.0

# A change here gives the ConfigMap a new name, and so restarts the workers one by one.
configMapGenerator:
  - name: vffm
    literals:
      # With its namespace, as KEDA connects from another.
      - VFFM_KAFKA__BOOTSTRAP_SERVERS=kafka.kafka.svc:9092
      # For pages. Name every Alertmanager of a cluster, and not a load balancer.
      # - VFFM_ALERTMANAGER__URLS=http://alertmanager-0.alertmanager.monitoring.svc:9093
      # Keep the container's memory in worker.yaml at twice this, plus 1 GiB.
      - VFFM_LIMITS__MEMORY_MB=1024

resources:
  - worker.yaml
  - autoscaling.yaml # needs KEDA
  # - monitoring.yaml # needs the Prometheus Operator

# components: [feeder] # to read from Prometheus; set its address in feeder/kustomization.yaml
