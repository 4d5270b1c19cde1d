# Alert rules for Prometheus. They expect the scrape job to be called `stream-fmm`.
# Every front end of a cluster reports all models, so `max by` leaves one alert for each subject.
groups:
  - name: stream-fmm-devices
    rules:
      - alert: DeviceFault
        expr: max by (model, stream) (stream_fmm_stream_status{status="fault"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream }}, of {{ $labels.model }}, has a known fault"
      - alert: DeviceUnknown
        expr: max by (model, stream) (stream_fmm_stream_status{status="unknown"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }}, of {{ $labels.model }}, is unlike its healthy running"
      - alert: DeviceOffline
        expr: max by (model, stream) (stream_fmm_stream_status{status="offline"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }}, of {{ $labels.model }}, has stopped reporting"

  - name: stream-fmm-service
    rules:
      - alert: StreamFmmDown
        expr: up{job="stream-fmm"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "stream-fmm at {{ $labels.instance }} does not answer"
      - alert: StreamFmmBrokerLost
        expr: max(stream_fmm_mqtt_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: stream-fmm is not connected to its MQTT broker
      - alert: StreamFmmBadMessages
        expr: sum(increase(stream_fmm_mqtt_messages_total{outcome="bad"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Bad MQTT messages keep arriving, and GET /v1/mqtt shows them
      - alert: StreamFmmNotificationsFailing
        expr: >-
          sum by (receiver) (increase(stream_fmm_notifications_total{outcome="failed"}[5m])) > 0
          and sum by (receiver) (increase(stream_fmm_notifications_total{outcome="sent"}[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Receiver {{ $labels.receiver }} of STREAM_FMM_NOTIFY takes no messages"
