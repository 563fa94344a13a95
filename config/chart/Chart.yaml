apiVersion: v2
name: kubesweep
description: Deletes what a CleanupPolicy says has expired, confirms that it is gone, and says why when it is not.
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [cleanup, ttl, finalizers, operator]
