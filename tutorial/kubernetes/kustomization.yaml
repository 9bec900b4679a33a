# Two replicas of the central and a set of satellites that scales.
# docs/guides/operations.md tells what these need: the image, PostgreSQL, S3 and one Secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [central.yaml, satellites.yaml]
images:
  - name: graphium
    newName: registry.example.com/graphium
    newTag: 0.1.0
