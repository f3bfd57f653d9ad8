from evidence.measurement.worker.channel import Channel
from evidence.qualification.client.jobs import Job

channel = Channel()
while True:
    Job(channel.receive()).run(channel.send, channel.receive)
